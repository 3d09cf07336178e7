#include "app/http/painter.h"

#include <algorithm>
#include <cstring>

#include "pipeline/core/yuv_planes.h"
#include "pipeline/graph/lone_stage.h"
#include "pipeline/graph/viewable.h"
#include "pipeline/media/images/encode_image.h"
#include "stages/catalog.h"
#include "stages/common/image_bytes.h"

namespace skysift::http {
namespace {

constexpr int kJpegQuality = 80;
constexpr int kSidePerKeypoint = 4;  ///< More keypoints would hide a small picture.

/// The planes as a decoder would describe them.
PictureFormat format_of(const Port& planes, YuvCoding coding) {
  const ArraySpec& luma = planes.arrays()[0];
  const ArraySpec& chroma = planes.arrays()[1];
  PictureFormat format;
  format.stored = planes.image_size();
  format.layout = coding.matrix == YuvCoding::kGbr ? PixelLayout::kRgb : PixelLayout::kPlanar;
  format.extra_bits = luma.dtype == kUint16 ? 2 : 0;
  format.chroma_shift_x = chroma.shape[1] < luma.shape[1] ? 1 : 0;
  format.chroma_shift_y = chroma.shape[0] < luma.shape[0] ? 1 : 0;
  format.full_range = coding.full_range;
  for (const ColorMatrix matrix : {ColorMatrix::kBt709, ColorMatrix::kBt2020}) {
    format.matrix = YuvCoding::code_of(matrix) == coding.matrix ? matrix : format.matrix;
  }
  return format;
}

void pack_picture(const Snapshot::Output& planes, const PictureFormat& format, std::byte* picture) {
  constexpr std::size_t kChannelOfPlane[] = {1, 2, 0};  // Green, blue and red.
  for (std::size_t plane = 0; plane < kYuvCodingArray; ++plane) {
    const auto samples =
        std::span(planes.bytes).subspan(planes.port.offset(plane), planes.port.arrays()[plane].bytes());
    if (format.layout == PixelLayout::kPlanar) {
      picture = std::ranges::copy(samples, picture).out;
      continue;
    }
    for (std::size_t pixel = 0; pixel < samples.size(); ++pixel) {
      picture[pixel * sizeof(Rgb) + kChannelOfPlane[plane]] = samples[pixel];
    }
  }
}

}  // namespace

std::string Painter::paint(const Snapshot& snapshot, const ColorTags& color, int max_side,
                           Buffer& scale) const {
  Output image = to_image(snapshot.outputs.front(), scale);
  image = run_stage({"resize", {{"max_side", std::to_string(max_side)}}}, {&image});
  const Size size = image.port.image_size();
  if (snapshot.outputs.size() > 1) {
    const int keypoints = divide_up(std::max(size.width, size.height), kSidePerKeypoint);
    image = run_stage({"draw", {{"max_keypoints", std::to_string(keypoints)}}},
                      {&image, &snapshot.outputs.back()});
  }
  const auto pixels = std::span(image.bytes).first(image.port.arrays().front().bytes());
  const std::vector<std::byte> jpeg =
      encode_jpeg({size, channels_of(image.port), pixels}, kJpegQuality, color);
  return {reinterpret_cast<const char*>(jpeg.data()), jpeg.size()};
}

Painter::Output Painter::to_image(const Output& output, Buffer& scale) const {
  if (output.port.kind() == kYuvPlanes) {
    return yuv_to_image(output);
  }
  Output image = output;
  for (const StageInFront& stage : stages_to_view(output.port.kind())) {
    image = run_stage(stage, {&image}, &scale);
  }
  return image;
}

Painter::Output Painter::yuv_to_image(const Output& planes) const {
  YuvCoding coding;
  std::memcpy(&coding, &planes.bytes[planes.port.offset(kYuvCodingArray)], sizeof(coding));
  const PictureFormat format = format_of(planes.port, coding);
  const Buffer picture = cpu_.device->allocate(format.bytes());
  pack_picture(planes, format, picture.get());
  const std::byte* const pictures[] = {picture.get()};
  const StagePlan plan =
      plan_alone(make_stage_catalog(cpu_.kernels).frame_color, StageSettings{}, {}, format, *cpu_.device);
  return run_plan(plan, {1, pictures, {}, {}, {}});
}

Painter::Output Painter::run_stage(const StageInFront& stage, const std::vector<const Output*>& inputs,
                                   Buffer* state) const {
  // Kernels count on the alignment of a device's memory, which a vector lacks.
  std::vector<Buffer> buffers;
  std::vector<Port> ports;
  std::vector<PortData> data;
  for (const Output* input : inputs) {
    buffers.push_back(cpu_.device->allocate(input->bytes.size()));
    std::ranges::copy(input->bytes, buffers.back().get());
    ports.push_back(input->port);
    data.push_back({&input->port, {buffers.back().get(), input->bytes.size()}});
  }

  const StageCatalog catalog = make_stage_catalog(cpu_.kernels);
  const StageType& type = *std::ranges::find(catalog.types, stage.type, &StageType::name);
  StagePlan plan = plan_alone(type, stage.settings, ports, {}, *cpu_.device);
  plan.output.placement.window = ports.front().placement.window;

  SourceState kept;
  if (state != nullptr && plan.state_bytes > 0) {
    kept.is_fresh = *state == nullptr;
    if (kept.is_fresh) {
      *state = cpu_.device->allocate(plan.state_bytes);
    }
    kept.memory = state->get();
  }
  return run_plan(plan, {1, {}, data, {}, {}, {&kept, 1}});
}

Painter::Output Painter::run_plan(const StagePlan& plan, Batch batch) const {
  const std::size_t bytes = plan.output.bytes();
  const Buffer output = cpu_.device->allocate(bytes);
  const Buffer scratch = cpu_.device->allocate(plan.scratch_bytes);
  batch.output = {&plan.output, {output.get(), bytes}};
  batch.scratch = {scratch.get(), plan.scratch_bytes};
  const std::unique_ptr<Queue> queue = cpu_.device->make_queue();
  plan.enqueue(batch, *queue);
  queue->finish();
  return {plan.output, {output.get(), output.get() + bytes}};
}

}  // namespace skysift::http
