#include <algorithm>
#include <cstring>

#include "stages/cpu/parallel.h"
#include "stages/fields/remap.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/fields/remap_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

#include "stages/cpu/vectors.inl"
// These two need the vectors.
#include "stages/cpu/pixel_words.inl"
#include "stages/fields/sampling_cpu.inl"

constexpr int kStretchVectors = 16;

/// A row of the frames from `first_frame` up to `end_frame`, which share their field.
template <class Pixel, Sampling kSampling>
HWY_NOINLINE HWY_FLATTEN void remap_row(const RemapPixels<Pixel, kSampling> op, int y, int first_frame,
                                        int end_frame) {
  using Sampler = LaneSampler<Pixel, kSampling>;
  const Sampler sampler(op.image.size, op.image.pitch);
  const int width = op.out.size.width;
  if (!sampler.is_usable() || width < kLanes) {
    for (int frame = first_frame; frame < end_frame; ++frame) {
      for (int x = 0; x < width; ++x) {
        op.out.row(y, frame)[x] = op(x, y, frame);
      }
    }
    return;
  }

  const RemapPositions& positions = op.positions;
  const FieldVector* vectors = positions.field.row(y, first_frame);
  const int step = positions.is_offsets ? 1 : 0;
  const Floats lane_shifts = hn::Iota(FloatTag(), 0) * splat(step) + splat(positions.shift.x);
  const Floats shift_y = splat(y * step + positions.shift.y);
  typename Sampler::Places places[kStretchVectors];
  typename Sampler::Corners taps[kStretchVectors];
  for (int left = 0; left < width; left += kStretchVectors * kLanes) {
    const int count = std::min(kStretchVectors, divide_up(width - left, kLanes));
    // The row's last vector overlaps the one before it.
    const auto start_of = [&](int i) { return std::min(left + i * kLanes, width - kLanes); };
    for (int i = 0; i < count; ++i) {
      Floats along;
      Floats down;
      hn::LoadInterleaved2(FloatTag(), reinterpret_cast<const float*>(vectors + start_of(i)), along, down);
      sampler.locate(along + (lane_shifts + splat(start_of(i) * step)), down + shift_y, places[i]);
    }
    for (int frame = first_frame; frame < end_frame; ++frame) {
      const auto* image = reinterpret_cast<const std::uint8_t*>(op.image.pixels[frame]);
      for (int i = 0; i < count; ++i) {
        sampler.read(image, places[i], taps[i]);
      }
      Pixel* out = op.out.row(y, frame);
      for (int i = 0; i < count; ++i) {
        const int x = start_of(i);
        // The core does not fetch the field ahead while the other loops run.
        const FieldVector* next = vectors + x + kStretchVectors * kLanes;
        __builtin_prefetch(next);
        __builtin_prefetch(next + kLanes / 2);
        store_pixels<sizeof(Pixel)>(Sampler::combine(places[i], taps[i]),
                                    reinterpret_cast<std::uint8_t*>(out + x), width - x);
      }
    }
  }
}

}  // namespace

void remap_frames(const Remap& op, int frames) {
  const int sharing = op.positions.field.pixels.stride == 0 ? frames : 1;
  op.with_pixels([&](const auto& pixels) {
    for_each_item(frames / sharing, op.out.size.height, kRowGrain,
                  [&](int first, int y) { remap_row(pixels, y, first, first + sharing); });
  });
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(remap_frames);

void run_on_cpu(const Remap& op, int frames) {
  HWY_DYNAMIC_DISPATCH(remap_frames)(op, frames);
}

}  // namespace skysift
#endif
