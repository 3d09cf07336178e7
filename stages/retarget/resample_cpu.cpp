#include <algorithm>

#include "stages/cpu/parallel.h"
#include "stages/retarget/retarget.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/retarget/resample_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::retarget::HWY_NAMESPACE {
namespace {

#include "stages/cpu/vectors.inl"

HWY_INLINE bool any_lane(hn::Mask<FloatTag> mask) {
  return !hn::AllFalse(FloatTag(), mask);
}

#include "stages/retarget/resample.inl"

/// A row's pixels at these columns. Unless the image is much squeezed there, two vectors hold them all, and
/// picking from those is far quicker than a gather.
HWY_INLINE Ints pixels_at(const std::int32_t* row, int width, Ints columns) {
  constexpr int kSpan = 2 * kLanes;
  const auto all = [](int value) { return hn::Set(IntTag(), value); };
  const int first = std::min(hn::GetLane(columns), width - kSpan);
  const Ints lanes = columns - all(first);
  if (first < 0 || !hn::AllTrue(IntTag(), (lanes & all(-kSpan)) == all(0))) {
    return hn::GatherIndex(IntTag(), row, columns);
  }
  const auto indices = hn::IndicesFromVec(IntTag(), lanes & all(kLanes - 1));
  const auto pick = [&](int from) { return hn::TableLookupLanes(hn::LoadU(IntTag(), row + from), indices); };
  return hn::IfThenElse(lanes < all(kLanes), pick(first), pick(first + kLanes));
}

}  // namespace

void resample_row(const Resample& op, int frame, int y) {
  const Between rows = op.map.rows_at(static_cast<float>(y));
  const float* above = op.map.edges.row(rows.low, frame);
  const float* below = op.map.edges.row(rows.high, frame);
  const auto edge = [&](int x) {
    return load(above + x) + splat(rows.share) * (load(below + x) - load(above + x));
  };

  const auto* in = reinterpret_cast<const std::int32_t*>(op.in.row(y, frame));
  const Floats last = splat(static_cast<float>(op.in.size.width - 1));
  const auto read = [&](Floats x, Floats(&bytes)[sizeof(Pixel)]) {
    const Ints pixels = pixels_at(in, op.in.size.width, to_ints(Min(Max(x, splat(0)), last)));
    UNROLL
    for (int i = 0; i < 4; ++i) {
      bytes[i] = to_floats(hn::And(hn::ShiftRightSame(pixels, 8 * i), hn::Set(IntTag(), 0xFF)));
    }
  };

  const int width = op.out.size.width;
  auto* out = reinterpret_cast<std::int32_t*>(op.out.row(y, frame));
  for (int x = 0; x < width; x += kLanes) {
    const auto is_inside = hn::FirstN(FloatTag(), width - x);
    Floats bytes[sizeof(Pixel)];
    filter_pixel(hn::IfThenElseZero(is_inside, edge(x)), hn::IfThenElseZero(is_inside, edge(x + 1)), read,
                 bytes);
    Ints pixels = hn::Zero(IntTag());
    UNROLL
    for (int i = 0; i < 4; ++i) {
      pixels = hn::Or(pixels, hn::ShiftLeftSame(to_ints(bytes[i] + splat(0.5F)), 8 * i));
    }
    if (x + kLanes <= width) {
      hn::StoreU(pixels, IntTag(), out + x);
    } else {
      std::int32_t tail[kLanes];
      hn::StoreU(pixels, IntTag(), tail);
      std::copy_n(tail, width - x, out + x);
    }
  }
}

}  // namespace skysift::retarget::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {
namespace retarget {

HWY_EXPORT(resample_row);

namespace {

void resample(const Resample& op, int frames) {
  for_each_item(frames, op.out.size.height, kRowGrain, [&](int frame, int y) {
    HWY_DYNAMIC_DISPATCH(resample_row)(op, frame, y);
  });
}

}  // namespace
}  // namespace retarget

void run_on_cpu(const retarget::Resample& op, int frames) {
  retarget::resample(op, frames);
}

}  // namespace skysift
#endif
