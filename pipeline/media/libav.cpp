#include "pipeline/media/libav.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "pipeline/core/error.h"

namespace skysift::av {
namespace {

/// A display matrix takes (x, y) to (a x + c y, b x + d y). Other angles go to the nearest quarter turn.
Orientation from_display_matrix(const std::uint8_t* data, std::size_t bytes) {
  std::array<std::int32_t, 9> matrix{};
  if (data == nullptr || bytes < sizeof(matrix)) {
    return {};
  }
  std::memcpy(matrix.data(), data, sizeof(matrix));
  const std::int64_t a = matrix[0];
  const std::int64_t b = matrix[1];
  const std::int64_t c = matrix[3];
  const std::int64_t d = matrix[4];
  if (std::abs(b) > std::abs(a)) {
    return {.transpose = true, .mirror_x = c < 0, .mirror_y = b < 0};
  }
  return {.transpose = false, .mirror_x = a < 0, .mirror_y = d < 0};
}

template <class SideData>
Orientation from_side_data(const SideData* side) {
  return side == nullptr ? Orientation{} : from_display_matrix(side->data, side->size);
}

}  // namespace

std::string error_text(int code) {
  if (code == kFileHasShrunk) {
    return "the file was cut or overwritten while it was read";
  }
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(code, text.data(), text.size());
  return text.data();
}

void check(int code, std::string_view what) {
  if (code < 0) {
    throw Error(fmt::format("{}: {}", what, error_text(code)));
  }
}

void check_readable(const std::filesystem::path& path) {
  std::error_code error;
  const bool regular = std::filesystem::is_regular_file(path, error);
  if (!regular) {
    throw Error(error ? error.message() : "not a regular file");
  }
  if (std::filesystem::file_size(path, error) == 0) {
    throw Error("the file is empty");
  }
}

Owned<AVPacket> make_packet(std::size_t bytes) {
  Owned<AVPacket> packet = own(av_packet_alloc());
  check(std::in_range<int>(bytes) ? av_new_packet(packet.get(), static_cast<int>(bytes)) : AVERROR(ENOMEM),
        "cannot allocate a packet");
  return packet;
}

Owned<AVPacket> join(std::span<const std::span<const std::uint8_t>> parts, const AVPacket& like) {
  std::size_t bytes = 0;
  for (const auto part : parts) {
    bytes += part.size();
  }
  Owned<AVPacket> packet = make_packet(bytes);
  packet->pts = like.pts;
  packet->dts = like.dts;
  packet->pos = like.pos;
  packet->flags = like.flags;
  std::uint8_t* out = packet->data;
  for (const auto part : parts) {
    out = std::ranges::copy(part, out).out;
  }
  return packet;
}

Owned<AVFrame> make_picture(Size size, AVPixelFormat format) {
  Owned<AVFrame> picture = own(av_frame_alloc());
  picture->format = format;
  picture->width = size.width;
  picture->height = size.height;
  check(av_frame_get_buffer(picture.get(), 0), "cannot allocate a picture");
  return picture;
}

Owned<AVFrame> make_like(const AVFrame& picture, AVPixelFormat format) {
  Owned<AVFrame> made = make_picture({picture.width, picture.height}, format);
  check(av_frame_copy_props(made.get(), &picture), "cannot allocate a picture");
  return made;
}

bool is_key(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_KEY
  return (frame.flags & AV_FRAME_FLAG_KEY) != 0;
#else
  return frame.key_frame != 0;
#endif
}

Orientation orientation_of(const AVStream& stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
  const AVCodecParameters& codec = *stream.codecpar;
  return from_side_data(
      av_packet_side_data_get(codec.coded_side_data, codec.nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX));
#else
  std::size_t bytes = 0;
  const std::uint8_t* data = av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, &bytes);
  return from_display_matrix(data, bytes);
#endif
}

Orientation orientation_of(const AVFrame& frame) {
  return from_side_data(av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX));
}

ColorMatrix color_matrix(int tag, Size size) {
  switch (tag) {
    case AVCOL_SPC_BT709:
    case AVCOL_SPC_SMPTE240M:
      return ColorMatrix::kBt709;
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
      return ColorMatrix::kBt2020;
    case AVCOL_SPC_FCC:
    case AVCOL_SPC_BT470BG:
    case AVCOL_SPC_SMPTE170M:
      return ColorMatrix::kBt601;
    default:
      return size.width >= 1280 || size.height > 576 ? ColorMatrix::kBt709 : ColorMatrix::kBt601;
  }
}

std::string version() {
  return av_version_info();
}

}  // namespace skysift::av
