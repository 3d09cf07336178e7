#include "pipeline/sources/stills/still_decoder.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "pipeline/core/host_device.h"
#include "pipeline/media/complaints.h"
#include "pipeline/sources/jpeg/intervals.h"
#include "pipeline/sources/software/software_decoder.h"
#include "pipeline/sources/stills/exif_chunk.h"
#include "pipeline/sources/stills/tiff_tags.h"
#include "pipeline/telemetry/photo.h"

namespace skysift {
namespace {

using namespace std::string_view_literals;

constexpr std::uintmax_t kMaxStillBytes = 2'000'000'000;
/// FFmpeg's frame, a converted one and the picture take about this many times the picture's memory.
constexpr std::size_t kLibavOverhead = 4;

/// The format goes by the first bytes, since extensions are often wrong.
AVCodecID codec_of(std::span<const std::uint8_t> file) {
  constexpr auto kSignatures = std::to_array<std::pair<std::string_view, AVCodecID>>({
      {"\xFF\xD8\xFF", AV_CODEC_ID_MJPEG},
      {"\x89PNG", AV_CODEC_ID_PNG},
      {"II*\0"sv, AV_CODEC_ID_TIFF},
      {"MM\0*"sv, AV_CODEC_ID_TIFF},
      {"BM", AV_CODEC_ID_BMP},
      {"RIFF", AV_CODEC_ID_WEBP},
      {"P2", AV_CODEC_ID_PGM},
      {"P5", AV_CODEC_ID_PGM},
      {"P3", AV_CODEC_ID_PPM},
      {"P6", AV_CODEC_ID_PPM},
  });
  const std::string_view bytes(reinterpret_cast<const char*>(file.data()), file.size());
  for (const auto& [signature, codec] : kSignatures) {
    if (bytes.starts_with(signature)) {
      return codec;
    }
  }
  throw Error("not a JPEG, PNG, TIFF, BMP, WebP, PGM or PPM picture");
}

/// A copy that was broken off can leave zeros for the rest of the file, and zeros are valid JPEG data.
/// Without them, the decoder sees that the picture is cut short.
std::span<const std::uint8_t> without_trailing_zeros(std::span<const std::uint8_t> jpeg) {
  while (jpeg.back() == 0) {
    jpeg = jpeg.first(jpeg.size() - 1);
  }
  return jpeg;
}

/// FFmpeg makes a picture of as many scans as it finds, so a file that is cut between two would pass, blurred
/// or without colour. Only the closing marker, which coded data never hold, tells that there were no more.
bool may_lack_scans(std::span<const std::uint8_t> file) {
  constexpr std::uint8_t kProgressiveFrame = 0xC2;
  constexpr std::size_t kComponentCount = 5;
  const std::vector<jpeg::Segment> segments = jpeg::segments_of(file);
  if (segments.empty() || segments.back().marker != jpeg::kStartOfScan || segments.back().data.empty()) {
    return false;
  }
  const bool has_several = std::ranges::any_of(segments, [&](const jpeg::Segment& segment) {
    const bool is_sequential =
        segment.marker == jpeg::kBaselineFrame || segment.marker == jpeg::kExtendedFrame;
    return segment.marker == kProgressiveFrame || (is_sequential && segment.data.size() > kComponentCount &&
                                                   segment.data[kComponentCount] > segments.back().data[0]);
  });
  constexpr std::array<std::uint8_t, 2> kEndOfImage{jpeg::kMarkerPrefix, 0xD9};
  return has_several && std::ranges::search(file.subspan(jpeg::headers_of(file).size()), kEndOfImage).empty();
}

TiffTags tags_of(AVCodecID codec, std::span<const std::uint8_t> file) {
  switch (codec) {
    case AV_CODEC_ID_TIFF:
      return read_tiff_tags(file);
    case AV_CODEC_ID_MJPEG:
      return {.orientation = read_tiff_tags(exif_in_jpeg(file)).orientation};
    case AV_CODEC_ID_PNG:
      return {.orientation = read_tiff_tags(exif_in_png(file)).orientation};
    case AV_CODEC_ID_WEBP:
      return {.orientation = read_tiff_tags(exif_in_webp(file)).orientation};
    default:
      return {};
  }
}

std::shared_ptr<const Telemetry> telemetry_of(AVCodecID codec, std::span<const std::uint8_t> file) {
  switch (codec) {
    case AV_CODEC_ID_MJPEG:
      return telemetry::read_photo(exif_in_jpeg(file), jpeg::headers_of(file));
    case AV_CODEC_ID_TIFF:
      return telemetry::read_photo(exif_in_tiff(file), file);
    case AV_CODEC_ID_PNG:
      return telemetry::read_photo(exif_in_png(file), file);
    case AV_CODEC_ID_WEBP:
      return telemetry::read_photo(exif_in_webp(file), file);
    default:
      return nullptr;
  }
}

Picture decode_with_libav(AVCodecID codec, std::span<const std::uint8_t> file, const PictureStore& store) {
  const av::Owned<AVCodecParameters> stream = av::own(avcodec_parameters_alloc());
  stream->codec_type = AVMEDIA_TYPE_VIDEO;
  stream->codec_id = codec;
  const av::Owned<AVPacket> packet = av::make_packet(file.size());
  packet->flags = AV_PKT_FLAG_KEY;
  std::ranges::copy(file, packet->data);

  // A camera's JPEG may hold a preview after the picture, so only the first result counts.
  std::optional<Decoded> first;
  const DecodedHandler keep_first = [&](Decoded decoded) {
    if (!first) {
      first = std::move(decoded);
    }
  };
  const av::SizeComplaint size_complaint;
  SoftwareDecoder decoder(*stream, store, /*threads=*/1);
  decoder.send(*packet, keep_first);
  decoder.drain(keep_first);
  if (!first || !first->picture) {
    size_complaint.check();
    throw Error("the picture is damaged, cut short, or in a form that FFmpeg cannot decode");
  }
  first->picture->format.pixel_aspect = 1;  // Viewers ignore a still's dots per inch.
  return std::move(*first->picture);
}

}  // namespace

struct StillDecoder::Uploader {
  explicit Uploader(Device& device) : queue(device.make_queue()) {}

  std::unique_ptr<Queue> queue;
  std::unique_ptr<Device> host = make_host_device();
  BufferPool pool{*host, 0};
};

StillDecoder::StillDecoder(const PictureStore& store) : store_(store) {}

Still StillDecoder::decode(const std::filesystem::path& path) {
  std::span<const std::uint8_t> file = read_file(path);
  const AVCodecID codec = codec_of(file);
  std::unique_ptr<jpeg::Baseline> baseline;
  if (codec == AV_CODEC_ID_MJPEG) {
    file = without_trailing_zeros(file);
    check_picture_size(jpeg::declared_size(file));
    baseline = jpeg::read_baseline(file, store_.keep_color);
    if (!baseline && may_lack_scans(file)) {
      throw Error(jpeg::kDamage);
    }
  }
  const TiffTags tags = tags_of(codec, file);
  if (tags.holds_jpeg) {
    throw Error("TIFF with JPEG compression is not supported");  // FFmpeg would give a black picture.
  }

  Picture picture = baseline ? decode_baseline(*baseline) : decode_other(file);
  picture.format.orientation = tags.orientation.value_or(picture.format.orientation);
  const std::size_t working_bytes =
      2 * file.size() + (baseline ? 1 : kLibavOverhead) * picture.format.bytes();
  return {std::move(picture), telemetry_of(codec, file), working_bytes};
}

std::span<const std::uint8_t> StillDecoder::read_file(const std::filesystem::path& path) {
  av::check_readable(path);
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) {
    throw Error(std::generic_category().message(errno));
  }
  const auto bytes = static_cast<std::size_t>(file.tellg());
  if (bytes > kMaxStillBytes) {
    throw Error("a still may have at most 2 GB");
  }
  file_.resize(std::max(file_.size(), bytes));
  if (!file.seekg(0).read(reinterpret_cast<char*>(file_.data()), static_cast<std::streamsize>(bytes))) {
    throw Error("cannot read to the end");
  }
  return std::span(file_).first(bytes);
}

Picture StillDecoder::decode_baseline(const jpeg::Baseline& baseline) {
  const PictureFormat& format = baseline.format;
  if (auto* accelerator = dynamic_cast<jpeg::Accelerator*>(&store_.device)) {
    Picture picture{format, store_.pool.take(format.bytes())};
    if (accelerator->decode(baseline, picture.pixels.get())) {
      return picture;
    }
  }
  Picture picture{format, host_store().pool.take(format.bytes())};
  jpeg_decoder_.decode(baseline, picture.pixels.get());
  return to_device(std::move(picture));
}

Picture StillDecoder::decode_other(std::span<const std::uint8_t> file) {
  const AVCodecID codec = codec_of(file);
  const AVFrame* frame = codec == AV_CODEC_ID_PNG ? png_decoder_.decode(file) : nullptr;
  return to_device(frame != nullptr ? FrameImporter(host_store()).import(*frame, codec)
                                    : decode_with_libav(codec, file, host_store()));
}

PictureStore StillDecoder::host_store() {
  if (store_.device.is_host()) {
    return store_;
  }
  if (!uploader_) {
    uploader_ = std::make_shared<Uploader>(store_.device);
  }
  return {*uploader_->host, uploader_->pool, store_.keep_color, store_.keep_depth};
}

Picture StillDecoder::to_device(Picture picture) {
  if (store_.device.is_host()) {
    return picture;
  }
  Picture copy{picture.format, store_.pool.take(picture.format.bytes())};
  uploader_->queue->copy(copy.pixels.get(), picture.pixels.get(), picture.format.bytes());
  uploader_->queue->finish();
  return copy;
}

}  // namespace skysift
