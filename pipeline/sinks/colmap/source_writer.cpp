#include "pipeline/sinks/colmap/source_writer.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "pipeline/core/error.h"
#include "pipeline/core/provenance.h"
#include "pipeline/graph/kinds.h"
#include "pipeline/graph/renderings.h"
#include "pipeline/media/images/encode_image.h"
#include "pipeline/sinks/colmap/export/image_names.h"
#include "pipeline/sinks/colmap/export/photo_file.h"
#include "pipeline/storage/digest.h"
#include "pipeline/storage/output_marker.h"

namespace skysift::mapping {
namespace {

std::string digest_of_bytes(std::span<const std::byte> bytes) {
  return digest_of({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

std::string digest_of_features(const Features& features) {
  return digest_of(digest_of_bytes(as_blob(features.keypoints)) +
                   digest_of_bytes(as_blob(features.descriptors)));
}

Position position_in(const Telemetry& telemetry) {
  if (!telemetry.latitude || !telemetry.longitude) {
    return {};
  }
  return {*telemetry.latitude, *telemetry.longitude, telemetry.altitude.value_or(kUnknown),
          telemetry.relative_altitude.value_or(kUnknown)};
}

bool lies_in(const std::filesystem::path& file, const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::equivalent(std::filesystem::canonical(file, ignored).parent_path(), folder,
                                     ignored);
}

std::vector<std::byte> encode(const Message& image, const Lens& lens, Telemetry telemetry, int quality) {
  const Array& pixels = image.arrays.at(0);
  if (lens.is_measured) {  // A crop has another than the frame.
    telemetry.focal_length_35mm = lens.focal_length / pixels_per_film_millimetre(lens.size);
  }
  const int channels = pixels.spec.shape.size() == 2 ? 1 : 3;
  return with_exif(encode_jpeg({lens.size, channels, pixels.bytes}, quality, colors_of(image.frame)),
                   telemetry);
}

}  // namespace

SourceWriter::SourceWriter(const Context& context, std::string source, bool extends)
    : context_(context),
      source_(std::move(source)),
      images_(extends ? context.project.extend_source(source_) : context.project.begin_source(source_)) {}

void SourceWriter::write(const Message& message) {
  // A frame lacks one of the two if a stage ran out of room, which the engine reports.
  if (!waiting_ || waiting_->frame.index != message.frame.index) {
    waiting_ = message;
    return;
  }
  Message other = *std::exchange(waiting_, std::nullopt);
  Job job =
      message.kind == kFeatures ? prepare(std::move(other), message) : prepare(message, std::move(other));
  collect_finished(jobs_);
  jobs_.push_back(std::async(std::launch::async, &SourceWriter::add_keyframe, this, std::move(job)));
}

void SourceWriter::finish() {
  for (std::future<void>& job : jobs_) {
    job.get();
  }
  context_.project.finish_source(source_);
  if (!framing_) {
    spdlog::warn("{}: it gave no keyframe; a video that is all black, or of one shade, has none", source_);
  }
}

/// Waits for room, and does what must be done in the frames' order.
SourceWriter::Job SourceWriter::prepare(Message image, Message features) {
  std::shared_ptr<void> room = context_.limit.enter(image.arrays.at(0).bytes.size());
  const FrameInfo& frame = image.frame;
  if (frame.provenance && lies_in(frame.provenance->file, context_.project.image_folder())) {
    throw Error("it lies among the images of this very map; keep inputs elsewhere, or choose another --out");
  }
  if (!framing_ || frame_size_ != frame.size) {
    framing_.emplace(context_.graph, context_.inputs, frame.size, context_.device);
    frame_size_ = frame.size;
  }
  const bool is_copy = !frame.file.empty() && frame.provenance &&
                       context_.inputs.takes_plain_frames(context_.graph) &&
                       is_upright_jpeg(frame.provenance->file);
  std::string part = fmt::format("{:06}.jpg", frame.index);
  if (!frame.file.empty()) {
    part = is_copy ? frame.file : frame.file + "/converted.jpg";
  }
  ImageFolder::Place place =
      images_->reserve(std::filesystem::path(kKeyframeFolderName) / image_name(source_, part));
  return {std::move(image), std::move(features), *framing_, is_copy, std::move(place), std::move(room)};
}

/// By value, the messages and the room are given up when the job ends, not when it is collected.
void SourceWriter::add_keyframe(Job job) const {
  const FrameInfo& frame = job.image.frame;
  const Settings& settings = context_.settings;
  const Telemetry telemetry = frame.telemetry ? *frame.telemetry : Telemetry();
  const Features features = job.framing.features(job.features);
  const Lens lens =
      job.framing.lens(settings.focal_length_35mm ? settings.focal_length_35mm : telemetry.focal_length_35mm,
                       telemetry.digital_zoom.value_or(1));
  images_->write(job.place, job.is_copy ? read_photo(frame.provenance->file)
                                        : encode(job.image, lens, telemetry, settings.quality));

  const bool tells_body = !frame.file.empty() && !telemetry.model.empty();
  const Keyframe keyframe{.source = source_,
                          .frame = frame.index,
                          .name = job.place.path.filename(),
                          .digest = digest_of_features(features),
                          .pixels_digest = digest_of_bytes(job.image.arrays.at(0).bytes),
                          .body = tells_body ? telemetry.make + '\n' + telemetry.model : "",
                          .lens = lens,
                          .position = position_in(telemetry)};
  context_.project.store().add(keyframe, features);
}

}  // namespace skysift::mapping
