#pragma once

#include <cstdint>

#include "stages/common/lanes.h"
#include "stages/stereo/job.h"

// The steps before the paths: from the views to codes and penalties.

namespace skysift::stereo {

HOST_DEVICE int difference(int a, int b) {
  return a > b ? a - b : b - a;
}

/// Smooths rows with (1, 2, 1), against noise and the column patterns of sensors, and scales them to 16 bits.
template <class Pixel>
struct Smooth {
  View<const Pixel> in;
  View<std::uint16_t> out;
  int shift;  ///< The column of `out` for column 0 of `in`. Beyond the ends of `in`, its edges repeat.

  HOST_DEVICE std::uint16_t operator()(int x, int y, int frame) const {
    const Pixel* row = in.row(y, frame);
    const int last = in.size.width - 1;
    const int centre = clamp_to(x - shift, 0, last);
    return of(row[centre > 0 ? centre - 1 : 0], row[centre], row[centre < last ? centre + 1 : last]);
  }

  static HOST_DEVICE std::uint16_t of(int left, int centre, int right) {
    const int sum = left + 2 * centre + right;
    return static_cast<std::uint16_t>(sizeof(Pixel) == 1 ? sum << 6 : (sum + 2) >> 2);
  }
};

/// The left view's contrast is the mean over a grid of samples, and sets the scale of what counts as an edge.
struct Contrast {
  static constexpr int kGridSide = 64;
  static constexpr int kSamples = kGridSide * kGridSide;

  static HOST_DEVICE std::uint32_t sample(const Job& job, int index, int frame) {
    const Size size = job.out.size;
    const int x = (2 * (index % kGridSide) + 1) * size.width / (2 * kGridSide) + kCodeReach;
    const int y = (2 * (index / kGridSide) + 1) * size.height / (2 * kGridSide);
    const std::uint16_t* row = job.smooth_left.row(y, frame);
    const std::uint16_t* above = job.smooth_left.row(y > 0 ? y - 1 : 0, frame);
    return difference(row[x], row[x - 1]) + difference(row[x], above[x]);
  }

  static HOST_DEVICE Ramp ramp(std::uint32_t sum_of_samples, const Settings& settings) {
    const auto mean = static_cast<int>(sum_of_samples / (2 * kSamples));
    const int contrast = mean > 0 ? mean : 1;
    const auto fall = static_cast<unsigned>(settings.p2 - settings.p1);
    return {contrast, divide_up(fall << Ramp::kSlopeBits, Ramp::kLength * contrast)};
  }
};

/// `at(dx, dy)` for the pixels around one of a smoothed view. Its top and bottom rows repeat.
HOST_DEVICE auto around(const View<const std::uint16_t>& view, int x, int y, int frame) {
  return [&view, x, y, frame](int dx, int dy) {
    return view.row(clamp_to(y + dy, 0, view.size.height - 1), frame)[x + kCodeReach + dx];
  };
}

/// The census code: which of the 24 pixels of a 7x7 chequerboard are darker than its centre. The centre takes
/// part in every bit, so it is smoothed down the column too.
struct Encode {
  View<const std::uint16_t> in;
  View<std::uint32_t> out;
  int first;  ///< The columns of `out` that lie outside the view get 0.
  int count;

  HOST_DEVICE std::uint32_t operator()(int x, int y, int frame) const {
    return of(around(in, x, y, frame), x, y, frame);
  }

  template <class At>
  HOST_DEVICE std::uint32_t of(const At& at, int x, int /*y*/, int /*frame*/) const {
    const auto centre = static_cast<std::uint16_t>((at(0, -1) + 2 * at(0, 0) + at(0, 1)) >> 2);
    Half upper = 0;
    Half lower = 0;
    UNROLL
    for (int bit = kCodeBits / 2 - 1; bit >= 0; --bit) {
      constexpr int kSide = 2 * kCodeReach + 1;
      const int dx = (2 * bit + 1) % kSide - kCodeReach;
      const int dy = (2 * bit + 1) / kSide - kCodeReach;
      upper = with_bit(upper, bit, at(dx, dy), centre);
      lower = with_bit(lower, bit, at(-dx, -dy), centre);
    }
    const std::uint32_t code = std::uint32_t{upper} << kCodeBits / 2 | lower;
    return code & (static_cast<unsigned>(x - first) < static_cast<unsigned>(count) ? ~0U : 0U);
  }

  // Halves are filled from the highest bit down. Those of 16 bits let vectors have twice the lanes. On the
  // GPU, a difference and the shift of its sign run on different units.
#ifdef __CUDA_ARCH__
  using Half = std::uint32_t;
  static HOST_DEVICE Half with_bit(Half half, int /*bit*/, int pixel, int centre) {
    return __funnelshift_l(pixel - centre, half, 1);
  }
#else
  using Half = std::uint16_t;
  static HOST_DEVICE Half with_bit(Half half, int bit, std::uint16_t pixel, std::uint16_t centre) {
    return half | (pixel < centre ? 1 << bit : 0);
  }
#endif
};

/// For each Axis, a byte with the penalty for a jump in disparity on the way to this pixel. It falls from p2
/// to p1 across an edge in the picture. It is 0 where a path enters the picture, which wipes out the path's
/// past.
template <Sweep kSweep>
struct Penalize {
  View<const std::uint16_t> in;
  View<std::uint32_t> out;
  Strided<Ramp> ramps;
  int p2;

  HOST_DEVICE std::uint32_t operator()(int x, int y, int frame) const {
    return of(around(in, x, y, frame), x, y, frame);
  }

  template <class At>
  HOST_DEVICE std::uint32_t of(const At& at, int x, int y, int frame) const {
    constexpr int kStep = kSweep == kForward ? 1 : -1;
    const Ramp& ramp = *ramps[frame];
    const int here = at(0, 0);
    const auto fall = [&](Axis axis, int dx, int dy) {
      // In this order, the two sweeps can share their work on an edge.
      const int step = kStep > 0 ? here - at(dx, dy) : at(dx, dy) - here;
      const int edge = clamp_to((step < 0 ? -step : step) - ramp.contrast, 0, Ramp::kLength * ramp.contrast);
      return edge * ramp.slope >> Ramp::kSlopeBits << 8 * axis;
    };
    const std::uint32_t falls = fall(kAlongRow, -kStep, 0) | fall(kAlongColumn, 0, -kStep) |
                                fall(kDownRight, -kStep, -kStep) | fall(kDownLeft, kStep, -kStep);
    const auto without = [](Axis axis) { return ~(0xFFU << 8 * axis); };
    const auto if_outside = [](int position, int side, std::uint32_t mask) {
      return static_cast<unsigned>(position) < static_cast<unsigned>(side) ? ~0U : mask;
    };
    const std::uint32_t across =
        if_outside(x - kStep, out.size.width, without(kAlongRow) & without(kDownRight)) &
        if_outside(x + kStep, out.size.width, without(kDownLeft));
    return (p2 * 0x01010101U - falls) & across & if_outside(y - kStep, out.size.height, ~without(kAlongRow));
  }
};

struct ClearClaims {
  View<std::uint32_t> out;

  HOST_DEVICE std::uint32_t operator()(int /*x*/, int /*y*/, int /*frame*/) const { return ~0U; }
};

}  // namespace skysift::stereo
