#include <algorithm>

#include "stages/cpu/parallel.h"
#include "stages/scale_space/octaves.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/scale_space/octaves_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

#include "stages/cpu/vectors.inl"
#include "stages/scale_space/blur.inl"
#include "stages/scale_space/sliding_blur.inl"

/// Three times as many vectors fit in the registers.
constexpr int kBandRows = kLanes == 16 ? 8 : 4;
constexpr int kStripWidth = 1024;

/// A band of a strip, blurred down its columns, with the columns beside it that the second pass reads.
class BlurredColumns {
 public:
  BlurredColumns(const Octaves& op, const LayerBlur& layer, int frame, int left, int top) : left_(left) {
    const Size size = op.base.size;
    const int radius = layer.radius;
    const float* rows[2 * kMaxBlurRadius + kBandRows];
    for (int k = -reach_of(layer); k < kBandRows + reach_of(layer); ++k) {
      rows[kMaxBlurRadius + k] = op.base.row(clamp_to(top + k, 0, size.height - 1), frame);
    }
    const int end = left + kStripWidth + radius;
    for (int x = std::max(left - round_up(radius, kLanes), 0); x < std::min(end, size.width); x += kLanes) {
      Floats sums[kBandRows];
      blur_neighbours(sums, layer, [&](int k) { return load(rows[kMaxBlurRadius + k] + x); });
      UNROLL
      for (int row = 0; row < kBandRows; ++row) {
        store(sums[row], at(x, row));
      }
    }
    for (int row = 0; row < kBandRows; ++row) {
      if (left == 0) {
        std::fill_n(at(-radius, row), radius, *at(0, row));
      }
      if (end > size.width) {
        std::fill(at(size.width, row), at(std::min(end, size.width + radius + kLanes), row),
                  *at(size.width - 1, row));
      }
    }
  }

  float* at(int x, int row) { return values_[row] + kMaxBlurRadius + (x - left_); }

 private:
  int left_;
  HWY_ALIGN float values_[kBandRows][kStripWidth + 2 * kMaxBlurRadius + 16];
};

void blur_strip(const Octaves& op, int index, int frame, int left, int top) {
  const Size size = op.base.size;
  const LayerBlur& layer = op.blurs[index];
  BlurredColumns columns(op, layer, frame, left, top);
  for (int y = top; y < std::min(top + kBandRows, size.height); ++y) {
    float* out = op.layers.row(index * size.height + y, frame);
    for (int x = left; x < std::min(left + kStripWidth, size.width); x += kLanes) {
      const float* centre = columns.at(x, y - top);
      const Floats blurred = blur(
          layer.radius, [&](int k) { return splat(layer.weights[k]); },
          [&](int k) { return load(centre + k); });
      store_within(blurred, FloatTag(), out + x, size.width - x);
    }
  }
}

void blur_band(const Octaves& op, int frame, int top) {
  for (int left = 0; left < op.base.size.width; left += kStripWidth) {
    for (int index = 0; index < op.layer_count; ++index) {
      blur_strip(op, index, frame, left, top);
    }
  }
}

}  // namespace

void blur_layers(const Octaves& op, int frames) {
  for_each_item(frames, divide_up(op.base.size.height, kBandRows), kRowGrain / kBandRows,
                [&](int frame, int band) { blur_band(op, frame, band * kBandRows); });
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(blur_layers);

void run_on_cpu(const Octaves& op, int frames) {
  HWY_DYNAMIC_DISPATCH(blur_layers)(op, frames);
}

}  // namespace skysift
#endif
