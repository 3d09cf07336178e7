#include "pipeline/sources/video/decoding_needs.h"

namespace skysift {
namespace {

constexpr std::size_t kSessionPictures = 12;
constexpr std::size_t kSessionOverheadBytes = std::size_t{24} << 20;

std::size_t luma_bytes(const AVCodecParameters& stream) {
  const AVPixFmtDescriptor* pixels = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(stream.format));
  return Size{stream.width, stream.height}.area() * (pixels != nullptr && pixels->comp[0].depth > 8 ? 2 : 1);
}

}  // namespace

std::size_t session_bytes(const AVCodecParameters& stream) {
  return kSessionPictures * luma_bytes(stream) * 3 / 2 + kSessionOverheadBytes;
}

std::size_t picture_bytes(const AVCodecParameters& stream, const ReadContext& context) {
  return luma_bytes(stream) * (context.store.keep_color ? 3 : 2) / 2;
}

std::size_t held_bytes(const Demuxer& demuxer, const ReadContext& context) {
  return context.held_frames(demuxer.traits().frame_rate) * picture_bytes(demuxer.parameters(), context);
}

}  // namespace skysift
