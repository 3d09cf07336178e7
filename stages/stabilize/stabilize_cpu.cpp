#include <algorithm>
#include <cstring>

#include "stages/cpu/parallel.h"
#include "stages/stabilize/stabilize.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/stabilize/stabilize_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

using skysift::Splat;  // The edges take the same math in plain floats.

#include "stages/cpu/vectors.inl"
// These two need the vectors.
#include "stages/cpu/pixel_words.inl"
#include "stages/stabilize/stabilize.inl"

constexpr int kStretchPixels = 1024;

/// The input's rows around one that the line is in.
struct RowWindow {
  int row;
  const std::uint8_t* taps[Stabilize::kTaps];

  template <class AnyStretch>
  HWY_INLINE RowWindow(const AnyStretch& stretch, int y) : row(y) {
    for (int tap = 0; tap < Stabilize::kTaps; ++tap) {
      taps[tap] = stretch.input_row(y + tap - 1);
    }
  }
};

/// Stretch::cross_column for a vector of columns that lie inside the input. `window` is at an earlier column,
/// and moves along, so that loads need not wait until the rows are computed.
template <int kChannels, class Planes>
HWY_INLINE void cross_columns(const Stretch<kChannels, kStretchPixels>& stretch, int index, RowWindow& window,
                              Planes& planes) {
  const int column = stretch.first_column + index;
  const Cubic cubic(row_at(stretch.line, to_floats(hn::Iota(IntTag(), 0) + hn::Set(IntTag(), column))));
  const auto pixels_of = [&](int tap) {
    return load_pixels<kChannels>(window.taps[tap] + std::ptrdiff_t{column} * kChannels);
  };
  const auto is_in_window = [&] { return cubic.whole == splat(static_cast<float>(window.row)); };

  // The line is so flat that most vectors lie in one row, and nearly all others in two.
  Ints taps[Stabilize::kTaps];
  UNROLL
  for (int tap = 0; tap < Stabilize::kTaps; ++tap) {
    taps[tap] = pixels_of(tap);
  }
  for (auto is_done = is_in_window(); !hn::AllTrue(FloatTag(), is_done);
       is_done = hn::Or(is_done, is_in_window())) {
    window = RowWindow(stretch, window.row + (stretch.line.slope > 0 ? 1 : -1));
    UNROLL
    for (int tap = 0; tap < Stabilize::kTaps; ++tap) {
      taps[tap] = hn::IfThenElse(hn::RebindMask(IntTag(), is_in_window()), pixels_of(tap), taps[tap]);
    }
  }

  UNROLL
  for (int channel = 0; channel < kChannels; ++channel) {
    const auto sample = [&](int tap) {
      return to_floats(hn::And(hn::ShiftRightSame(taps[tap], 8 * channel), hn::Set(IntTag(), 0xFF)));
    };
    store(cubic(sample), planes[channel] + index);
  }
}

/// The pixels at these columns of the input, as `store_pixels` takes them.
template <int kChannels, class Planes>
HWY_INLINE Ints follow_line(const Stretch<kChannels, kStretchPixels>& stretch, const float* columns,
                            const Planes& planes) {
  const auto all = [](int value) { return hn::Set(IntTag(), value); };
  const Cubic cubic(load(columns));
  const auto interpolate = [&](const auto& sample) {
    Ints pixels = all(0);
    UNROLL
    for (int channel = 0; channel < kChannels; ++channel) {
      const Floats level =
          with_level_in_low_byte(cubic([&](int tap) { return sample(planes[channel] + tap); }));
      pixels =
          hn::Or(pixels, hn::ShiftLeftSame(hn::And(hn::BitCast(IntTag(), level), all(0xFF)), 8 * channel));
    }
    return pixels;
  };

  const int first = static_cast<int>(columns[0]);
  const int start = first - 1 - stretch.first_column;
  const Ints lanes = to_ints(cubic.whole) - all(first);
  if (static_cast<int>(columns[kLanes - 1]) - first < kLanes) {  // As it is unless the picture shrinks.
    const auto indices = hn::IndicesFromVec(FloatTag(), lanes);
    return interpolate(
        [&](const float* plane) { return hn::TableLookupLanes(load(plane + start), indices); });
  }
  return interpolate([&](const float* plane) { return hn::GatherIndex(FloatTag(), plane + start, lanes); });
}

template <int kChannels>
HWY_FLATTEN void resample_stretch(const Stabilize op, int left, int y, int frame) {
  constexpr int kVectorBytes = kChannels == 1 ? kLanes : 4 * kLanes;
  const Stretch<kChannels, kStretchPixels> stretch(op, left, y, frame);
  HWY_ALIGN float planes[kChannels][round_up(stretch.kMaxColumns, 16) + 16];

  const Floats first_row = row_at(stretch.line, splat(static_cast<float>(stretch.first_column)));
  RowWindow window(stretch, static_cast<int>(hn::GetLane(first_row)));
  for (int index = 0; index < stretch.columns;) {
    const int column = stretch.first_column + index;
    if (column >= 0 && column * kChannels + kVectorBytes <= op.in.size.width) {
      cross_columns(stretch, index, window, planes);
      index += kLanes;
    } else {
      stretch.cross_column(index++, planes, 1, [](std::uint8_t level) { return static_cast<float>(level); });
    }
  }

  // In a loop of their own, the divisions hold nothing up. Pixels past the end repeat the last.
  HWY_ALIGN float columns[kStretchPixels];
  const int pixels = stretch.end - left;
  for (int x = 0; x < pixels; x += kLanes) {
    const Floats xs = to_floats(hn::Iota(IntTag(), 0) + hn::Set(IntTag(), left + x));
    store(stretch.reachable(column_at(stretch.line, hn::Min(xs, splat(static_cast<float>(stretch.end - 1))))),
          columns + x);
  }

  std::uint8_t* out = op.out.row(y, frame) + std::ptrdiff_t{left} * kChannels;
  for (int x = 0; x < pixels; x += kLanes, out += std::ptrdiff_t{kLanes} * kChannels) {
    store_pixels<kChannels>(follow_line(stretch, columns + x, planes), out, pixels - x);
  }
}

}  // namespace

void stabilize_row(const Stabilize& op, int frame, int y) {
  for (int left = 0; left < op.size.width; left += kStretchPixels) {
    (op.channels == 1 ? resample_stretch<1> : resample_stretch<sizeof(Rgb)>)(op, left, y, frame);
  }
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(stabilize_row);

void run_on_cpu(const Stabilize& op, int frames) {
  for_each_item(frames, op.size.height, kRowGrain, [&](int frame, int y) {
    HWY_DYNAMIC_DISPATCH(stabilize_row)(op, frame, y);
  });
}

}  // namespace skysift
#endif
