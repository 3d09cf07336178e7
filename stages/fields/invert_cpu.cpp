#include <algorithm>
#include <cmath>

#include "stages/common/lanes.h"
#include "stages/cpu/parallel.h"
#include "stages/fields/invert.h"
#include "stages/fields/invert_scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/fields/invert_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// The first pass notes which rows each segment of the input can reach. In the second, each band of the output
// has one thread, which goes backwards through the segments that reach it, so the first vector is written
// last.

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

#include "stages/cpu/vectors.inl"

constexpr int kSegmentPixels = 256;
/// At worst every band reads every segment, so their number is fixed.
constexpr int kBands = 24;
/// In a smooth field, so many vectors mostly land side by side, and are written in one go.
constexpr int kRunPixels = 8;

/// The least and the greatest y at which a segment's vectors end in the output.
struct Reach {
  float low, high;
};
static_assert(sizeof(Reach) <= InvertScratch::kStrayBytes);

Reach* reaches_of(const InvertField& op, int frame, int y) {
  return op.scratch.at<Reach>(0)[frame] + std::ptrdiff_t{y} * divide_up(op.in.size.width, kSegmentPixels);
}

void note_reaches(const InvertField& op, int frame, int y) {
  const FieldVector* vectors = op.in.row(y, frame);
  Reach* reach = reaches_of(op, frame, y);
  for (int left = 0; left < op.in.size.width; left += kSegmentPixels, ++reach) {
    const int right = std::min(left + kSegmentPixels, op.in.size.width);
    // A comparison leaves NaN out.
    Floats lows = splat(HUGE_VALF);
    Floats highs = splat(-HUGE_VALF);
    int x = left;
    for (; x + kLanes <= right; x += kLanes) {
      Floats along;
      Floats down;
      hn::LoadInterleaved2(FloatTag(), reinterpret_cast<const float*>(vectors + x), along, down);
      lows = hn::IfThenElse(down < lows, down, lows);
      highs = hn::IfThenElse(down > highs, down, highs);
    }
    float low = hn::GetLane(hn::MinOfLanes(FloatTag(), lows));
    float high = hn::GetLane(hn::MaxOfLanes(FloatTag(), highs));
    for (; x < right; ++x) {
      low = std::min(low, vectors[x].y);
      high = std::max(high, vectors[x].y);
    }
    *reach = {op.end_of({0, low}, 0, y, op.out_origin).y, op.end_of({0, high}, 0, y, op.out_origin).y};
  }
}

/// Where a segment's vectors land, as indices. Those in the output are negative outside a band.
struct Landings {
  int out[kSegmentPixels];
  int prior[kSegmentPixels];
};

/// The compiler vectorises this loop. A copy of `op` cannot alias the result.
template <bool kHasPrior>
// NOLINTNEXTLINE(performance-unnecessary-value-param)
HWY_NOINLINE void find_landings(const InvertField op, const FieldVector* vectors, PixelPoint start, int count,
                                int top, int bottom, Landings* HWY_RESTRICT landings) {
  for (int i = 0; i < count; ++i) {
    const PixelPoint end = op.landing(vectors[i], start.x + i, start.y);
    const bool is_outside = static_cast<unsigned>(end.y - top) >= static_cast<unsigned>(bottom - top);
    landings->out[i] = (end.y * op.out.pitch + end.x) | -static_cast<int>(is_outside);
    if constexpr (kHasPrior) {
      landings->prior[i] = op.index_in_prior(vectors[i], start.x + i, start.y);
    }
  }
}

/// Whether kRunPixels indices are those of neighbours.
HWY_INLINE bool is_run(const int* indices) {
  const hn::CappedTag<int, kRunPixels> tag;
  bool is_run = indices[0] >= 0;
  for (int i = 0; i < kRunPixels; i += static_cast<int>(hn::Lanes(tag))) {
    is_run &=
        hn::AllTrue(tag, hn::LoadU(tag, indices + i) == hn::Iota(tag, 0) + hn::Set(tag, indices[0] + i));
  }
  return is_run;
}

/// The compiler vectorises this loop.
template <bool kHasPrior>
HWY_INLINE void write_run(const FieldVector* HWY_RESTRICT vectors, const FieldVector* HWY_RESTRICT known,
                          FieldVector* HWY_RESTRICT out) {
#pragma GCC unroll 1
  for (int i = 0; i < kRunPixels; ++i) {
    out[i] = kHasPrior ? InvertField::reversed(vectors[i], known[i]) : InvertField::reversed(vectors[i]);
  }
}

template <bool kHasPrior>
void write_segment(const InvertField& op, int frame, const FieldVector* vectors, int count,
                   const Landings& landings) {
  FieldVector* out = op.out.pixels[frame];
  const FieldVector* prior = op.prior.pixels[frame];
  for (int end = count; end > 0; end -= kRunPixels) {
    const int first = std::max(end - kRunPixels, 0);
    if (first + kRunPixels == end && is_run(landings.out + first) &&
        (!kHasPrior || is_run(landings.prior + first))) {
      const FieldVector* known = kHasPrior ? prior + landings.prior[first] : nullptr;
      if constexpr (kHasPrior) {
        __builtin_prefetch(prior + std::max(landings.prior[first] - 2 * op.prior.pitch, 0), 0, 2);
      }
      write_run<kHasPrior>(vectors + first, known, out + landings.out[first]);
      continue;
    }
    for (int i = end - 1; i >= first; --i) {
      if (landings.out[i] >= 0) {
        out[landings.out[i]] = InvertField::reversed(
            vectors[i], op.prior_at(kHasPrior ? landings.prior[i] : InvertField::kNowhere, frame));
      }
    }
  }
}

template <bool kHasPrior>
void fill_band(const InvertField& op, int frame, int top, int bottom) {
  for (int y = top; y < bottom; ++y) {
    std::fill_n(op.out.row(y, frame), op.out.size.width, invalid_vector());
  }
  const int segments = divide_up(op.in.size.width, kSegmentPixels);
  Landings landings;
  for (int y = op.in.size.height - 1; y >= 0; --y) {
    const Reach* reaches = reaches_of(op, frame, y);
    for (int segment = segments - 1; segment >= 0; --segment) {
      if (reaches[segment].high < static_cast<float>(top) - 0.5F ||
          reaches[segment].low >= static_cast<float>(bottom)) {
        continue;
      }
      const int left = segment * kSegmentPixels;
      const int count = std::min(kSegmentPixels, op.in.size.width - left);
      const FieldVector* vectors = op.in.row(y, frame) + left;
      for (int i = 0; i < count; i += kRunPixels) {  // The core does not foresee this way through the memory.
        __builtin_prefetch(op.in.row(std::max(y - 1, 0), frame) + left + i, 0, 2);
      }
      find_landings<kHasPrior>(op, vectors, {left, y}, count, top, bottom, &landings);
      write_segment<kHasPrior>(op, frame, vectors, count, landings);
    }
  }
}

}  // namespace

void invert_frames(const InvertField& op, int frames) {
  const int height = op.out.size.height;
  const auto fill = op.has_prior() ? fill_band<true> : fill_band<false>;
  for_each_item(frames, op.in.size.height, kRowGrain, [&](int frame, int y) { note_reaches(op, frame, y); });
  for_each_item(frames, kBands, 1, [&](int frame, int band) {
    fill(op, frame, height * band / kBands, height * (band + 1) / kBands);
  });
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(invert_frames);

void run_on_cpu(const InvertField& op, int frames) {
  HWY_DYNAMIC_DISPATCH(invert_frames)(op, frames);
}

}  // namespace skysift
#endif
