#include <algorithm>
#include <cmath>

#include "stages/cpu/parallel.h"
#include "stages/resize/resize.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/resize/resize_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

#include "stages/cpu/vectors.inl"
#include "stages/resize/resize.inl"

/// Two vectors of columns, which share their weights and keep each other from waiting.
struct Strip {
  static constexpr int kWidth = 2 * kLanes;

  Floats left;
  Floats right;
};

HWY_INLINE Strip operator*(Floats weight, const Strip& samples) {
  return {weight * samples.left, weight * samples.right};
}

// NOLINTNEXTLINE(readability-identifier-naming)
HWY_INLINE Strip MulAdd(Floats weight, const Strip& samples, const Strip& sums) {
  return {hn::MulAdd(weight, samples.left, sums.left), hn::MulAdd(weight, samples.right, sums.right)};
}

void filter_columns(const Resize& op, int frame, int y, float* between) {
  const ResizeAxis axis = op.vertical;
  const std::uint8_t* top = op.in.row(axis.first[y], frame);
  const std::ptrdiff_t pitch = op.in.pitch;
  const int width = op.in.size.width;
  if (width < Strip::kWidth) {
    for (int x = 0; x < width; ++x) {
      const auto weight = [&](int tap) { return axis.weight(y, tap); };
      const auto sample = [&](int tap) { return static_cast<float>(top[tap * pitch + x]); };
      between[x] = std::rint(weighted_sum(axis.taps, weight, sample));
    }
    return;
  }
  // Large frames are in no cache, so the rows that the next output row adds are asked for meanwhile.
  const std::uint8_t* coming = top + axis.taps * pitch;
  const int coming_rows = axis.first[std::min(y + 1, op.out.size.height - 1)] - axis.first[y];
  for (int next = 0; next < width; next += Strip::kWidth) {
    __builtin_prefetch(coming + next * coming_rows);
    __builtin_prefetch(coming + (next + kLanes) * coming_rows);
    const int x = std::min(next, width - Strip::kWidth);  // The last strip overlaps the one before it.
    const auto weight = [&](int tap) { return splat(axis.weight(y, tap)); };
    const auto sample = [&](int tap) {
      const std::uint8_t* from = top + tap * pitch + x;
      return Strip{load_bytes(from), load_bytes(from + kLanes)};
    };
    const Strip sums = weighted_sum(axis.taps, weight, sample);
    store(hn::Round(sums.left), between + x);
    store(hn::Round(sums.right), between + x + kLanes);
  }
}

/// Up to so many loads and shuffles are faster than a gather.
constexpr int kMaxWindows = 4;

/// The row's filter for a vector of outputs. Their first taps lie within kWindows vectors from `start` on, or
/// anywhere if that is 0.
template <int kWindows>
HWY_INLINE Floats filter_vector(const ResizeAxis& axis, const float* between, int x, int start) {
  const Ints places = hn::LoadU(IntTag(), axis.first + x) - hn::Set(IntTag(), start);
  const auto lanes = hn::IndicesFromVec(FloatTag(), hn::And(places, hn::Set(IntTag(), kLanes - 1)));
  const auto sample = [&](std::ptrdiff_t tap) {
    const float* from = between + start + tap * axis.step;
    if constexpr (kWindows == 0) {
      return hn::GatherIndex(FloatTag(), from, places);
    }
    Floats values = hn::TableLookupLanes(load(from), lanes);
    UNROLL
    for (int offset = kLanes; offset < kWindows * kLanes; offset += kLanes) {
      const auto is_further = hn::RebindMask(FloatTag(), places > hn::Set(IntTag(), offset - 1));
      values = hn::IfThenElse(is_further, hn::TableLookupLanes(load(from + offset), lanes), values);
    }
    return values;
  };
  return weighted_sum(
      axis.taps, [&](int tap) { return load(&axis.weight(x, tap)); }, sample);
}

HWY_FLATTEN void filter_row(const Resize& op, const float* between, std::uint8_t* out) {
  const ResizeAxis axis = op.horizontal;
  const int width = op.out.size.width;
  const hn::Rebind<std::uint8_t, FloatTag> byte_tag;
  for (int x = 0; x < width; x += kLanes) {
    // Pixels only move right, but a vector may begin and end within one.
    const int start = std::max(axis.first[x] - (axis.step - 1), 0);
    const int windows = (axis.first[x + kLanes - 1] + (axis.step - 1) - start) / kLanes + 1;
    const Floats sums = windows == 1             ? filter_vector<1>(axis, between, x, start)
                        : windows == 2           ? filter_vector<2>(axis, between, x, start)
                        : windows <= kMaxWindows ? filter_vector<kMaxWindows>(axis, between, x, start)
                                                 : filter_vector<0>(axis, between, x, start);
    store_within(hn::DemoteTo(byte_tag, hn::NearestInt(sums)), byte_tag, out + x, width - x);
  }
}

}  // namespace

void resize_row(const Resize& op, int frame, int y) {
  HWY_ALIGN float between[kMaxPictureSide * sizeof(Rgb) + std::size_t{kMaxWindows} * kLanes];
  filter_columns(op, frame, y, between);
  filter_row(op, between, op.out.row(y, frame));
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(resize_row);

void run_on_cpu(const Resize& op, int frames) {
  for_each_item(frames, op.out.size.height, kRowGrain, [&](int frame, int y) {
    HWY_DYNAMIC_DISPATCH(resize_row)(op, frame, y);
  });
}

}  // namespace skysift
#endif
