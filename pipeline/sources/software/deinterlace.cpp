#include "pipeline/sources/software/deinterlace.h"

#include <algorithm>
#include <cstdlib>

namespace skysift::av {
namespace {

struct Fields {
  bool is_interlaced;
  bool top_is_first;
};

Fields fields_of(const AVFrame& picture) {
#ifdef AV_FRAME_FLAG_INTERLACED
  return {(picture.flags & AV_FRAME_FLAG_INTERLACED) != 0,
          (picture.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0};
#else
  return {picture.interlaced_frame != 0, picture.top_field_first != 0};
#endif
}

/// The taps of the second field add up to nothing, so no comb is left.
template <class Sample>
void interpolate_row(const AVFrame& in, int plane, int y, Size size, int highest, std::uint8_t* out) {
  const auto row = [&](int offset) {
    const int last = size.height - 1;  // Mirroring at the edges keeps each tap in its own field.
    const std::ptrdiff_t at = std::max(last - std::abs(last - std::abs(y + offset)), 0);
    return reinterpret_cast<const Sample*>(in.data[plane] + at * in.linesize[plane]);
  };
  const Sample* const rows[] = {row(-2), row(-1), row(0), row(1), row(2)};
  for (int x = 0; x < size.width; ++x) {
    const int eighths = 4 * (rows[1][x] + rows[3][x]) + 2 * rows[2][x] - rows[0][x] - rows[4][x];
    reinterpret_cast<Sample*>(out)[x] = static_cast<Sample>(std::clamp((eighths + 4) >> 3, 0, highest));
  }
}

}  // namespace

// For PNG the flag tells the order of its pixels in the file, and HEVC gives out each field by itself.
bool is_woven(const AVFrame& picture, AVCodecID codec) {
  return fields_of(picture).is_interlaced && codec != AV_CODEC_ID_PNG && codec != AV_CODEC_ID_HEVC;
}

Owned<AVFrame> deinterlace(const AVFrame& picture) {
  const auto format = static_cast<AVPixelFormat>(picture.format);
  const AVPixFmtDescriptor& pixels = *av_pix_fmt_desc_get(format);
  const int depth = pixels.comp[0].depth;
  const int sample_bytes = depth > 8 ? 2 : 1;
  const auto interpolate = depth > 8 ? interpolate_row<std::uint16_t> : interpolate_row<std::uint8_t>;

  Owned<AVFrame> whole = make_like(picture, format);
  check(av_frame_copy(whole.get(), &picture), "cannot copy a picture");
  for (int plane = 0; plane < av_pix_fmt_count_planes(format); ++plane) {
    const int shift = plane == 1 || plane == 2 ? pixels.log2_chroma_h : 0;
    const Size size{av_image_get_linesize(format, picture.width, plane) / sample_bytes,
                    divide_up(picture.height, 1 << shift)};
    for (int y = fields_of(picture).top_is_first ? 1 : 0; y < size.height; y += 2) {
      interpolate(picture, plane, y, size, (1 << depth) - 1,
                  whole->data[plane] + std::ptrdiff_t{y} * whole->linesize[plane]);
    }
  }
  return whole;
}

}  // namespace skysift::av
