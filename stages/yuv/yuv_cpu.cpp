#include <algorithm>

#include "stages/cpu/parallel.h"
#include "stages/yuv/yuv.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/yuv/yuv_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

#include "stages/cpu/rgb_channels.inl"

/// Large frames are in no cache. With short stretches, the pixels two rows on arrive while these are weighed.
constexpr int kStretchPixels = 512;
static_assert(kStretchPixels <= RgbChannels::kPixels);

/// Splits `count` pixels of a row, from `left` on. One past the image's edge repeats the last.
void read_channels(const ImageToYuv& op, int y, int frame, int left, int count, RgbChannels& out) {
  const int inside = std::min(count, op.in_size.width - left);
  const std::uint8_t* pixels = op.in_row(y, frame) + static_cast<std::ptrdiff_t>(left) * op.channels;
  if (op.channels > 1) {
    out.split(pixels, inside);
  }
  constexpr int kCacheLine = 64;
  const std::uint8_t* coming = pixels + 2 * op.in_size.width * op.channels;
  for (int byte = 0; byte < inside * op.channels; byte += kCacheLine) {
    __builtin_prefetch(coming + byte);
  }
  for (std::uint8_t* channel : {out.r, out.g, out.b}) {
    if (op.channels == 1) {
      std::copy_n(pixels, inside, channel);
    }
    channel[count - 1] = channel[inside - 1];
  }
}

template <class Sample>
HWY_NOINLINE void weigh_luma(const YuvWeights luma, const RgbChannels& in, int first, int end,
                             Sample* HWY_RESTRICT out) {
  for (int x = first; x < end; ++x) {
    out[x] = static_cast<Sample>(luma(in.r[x], in.g[x], in.b[x]));
  }
}

template <int kShift>
HWY_INLINE int sum_of_four(const std::uint8_t* upper, const std::uint8_t* lower, int site) {
  const int x = site * (1 << kShift);
  return upper[x] + upper[x + kShift] + lower[x] + lower[x + kShift];
}

template <class Sample, int kShift>
HWY_NOINLINE void weigh_chroma(const YuvWeights blue, const YuvWeights red, const RgbChannels* rows,
                               int first, int end, Sample* HWY_RESTRICT u, Sample* HWY_RESTRICT v) {
  for (int site = first; site < end; ++site) {
    const int r = sum_of_four<kShift>(rows[0].r, rows[kShift].r, site);
    const int g = sum_of_four<kShift>(rows[0].g, rows[kShift].g, site);
    const int b = sum_of_four<kShift>(rows[0].b, rows[kShift].b, site);
    u[site] = static_cast<Sample>(blue(r, g, b));
    v[site] = static_cast<Sample>(red(r, g, b));
  }
}

template <class Sample, int kShift>
void convert_chroma_row(const ImageToYuv& op, int chroma_y, int frame) {
  const auto row_of = [&](const Strided<std::byte>& plane, int y, int shift) {
    return plane.at<Sample>(0)[frame] + static_cast<std::ptrdiff_t>(y) * (op.size.width >> shift);
  };
  RgbChannels rows[1 + kShift];
  for (int left = 0; left < op.size.width; left += kStretchPixels) {
    const int count = std::min(kStretchPixels, op.size.width - left);
    for (int row = 0; row <= kShift; ++row) {
      const int y = (chroma_y << kShift) + row;
      read_channels(op, y, frame, left, count, rows[row]);
      in_whole_vectors(count, [&](int first, int end) {
        weigh_luma(op.luma, rows[row], first, end, row_of(op.y, y, 0) + left);
      });
    }
    in_whole_vectors(count >> kShift, [&](int first, int end) {
      weigh_chroma<Sample, kShift>(op.blue, op.red, rows, first, end,
                                   row_of(op.u, chroma_y, kShift) + (left >> kShift),
                                   row_of(op.v, chroma_y, kShift) + (left >> kShift));
    });
  }
}

}  // namespace

void image_to_yuv(const ImageToYuv& op, int frames) {
  auto* convert = op.is_deep ? convert_chroma_row<std::uint16_t, 1> : convert_chroma_row<std::uint8_t, 1>;
  if (op.shift == 0) {  // Only lossless planes are 4:4:4, and those of an image have 8 bits.
    convert = convert_chroma_row<std::uint8_t, 0>;
  }
  for_each_item(frames, op.size.height >> op.shift, kRowGrain,
                [&](int frame, int y) { convert(op, y, frame); });
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(image_to_yuv);

void run_on_cpu(const ImageToYuv& op, int frames) {
  HWY_DYNAMIC_DISPATCH(image_to_yuv)(op, frames);
}

}  // namespace skysift
#endif
