#pragma once

#include <cstddef>
#include <cstdint>

#include "pipeline/core/view.h"

// A pixel's *candidates* are numbered from the largest disparity down, so that candidate i of the left view's
// column x is compared with column x + i of the right view's codes, which are stored shifted to make it so.
//
// Costs and penalties are small enough that what four paths add to a candidate's cost fits in one byte.

namespace skysift::stereo {

inline constexpr int kMaxDisparities = 256;
inline constexpr int kMaxPenalty = 63;
inline constexpr int kCodeBits = 24;
inline constexpr int kCodeReach = 3;

/// Added to the cost of the candidates that only fill up a vector or a warp, so that they never matter.
inline constexpr int kUnusedCost = 160;

/// A disparity as the filters see it: 64 for the smallest that is searched, and 64 more for each pixel.
using Level = std::uint16_t;
inline constexpr Level kInvalid = 0;
inline constexpr int kLevelsPerPixel = 64;

struct Settings {
  int disparities;
  int min_disparity;
  int paths;
  int p1;
  int p2;
  int uniqueness;  ///< In 256ths.
  bool cross_check;
  int speckle;
  int fill;
  bool check_views;

  [[nodiscard]] HOST_DEVICE int max_disparity() const { return min_disparity + disparities - 1; }
};

/// Rows of 8 or 16-bit pixels, without padding.
struct GrayPixels {
  Strided<const std::byte> pixels;
  bool is_deep;
};

/// The index of a sweep's paths in the bytes of a penalty word, by their step on the way down the picture.
enum Axis { kAlongRow, kAlongColumn, kDownRight, kDownLeft };
/// The paths that go right or down, and their opposites.
enum Sweep { kForward, kBackward };

/// How the penalty for a jump falls with the step in brightness, in one frame.
struct Ramp {
  /// It starts at a step of `contrast`, and reaches p1 so many contrasts later.
  static constexpr int kLength = 4;
  static constexpr int kSlopeBits = 24;

  int contrast;  ///< The mean difference between neighbours in the smoothed left view; 1 at least.
  unsigned slope;
};

/// Sums over a frame's samples that tell whether its matches are true. See `agreement.h`.
struct Agreement {
  enum Sum { kLeft, kRight, kMatchedLeft, kMatchedRight, kProduct, kSums };

  long long sums[kSums];
  bool is_false;
};

/// One batch's work, with the planes between the steps. Owns nothing.
struct Job {
  /// So many elements before and after each row of the codes and penalties may be read, and hold rubbish.
  static constexpr int kMargin = 16;

  GrayPixels left;
  GrayPixels right;
  View<float> out;
  Settings settings;
  int depth;  ///< `settings.disparities`, rounded up to what the back end works on.

  Strided<Ramp> ramp;
  Strided<Agreement> agreement;
  // These four have one pitch.
  View<std::uint32_t> left_codes;
  View<std::uint32_t> right_codes;   ///< `depth` wider than the views.
  View<std::uint32_t> penalties[2];  ///< For each Sweep.
  View<Level> winners;
  View<std::uint32_t> claims;  ///< Beside each right code, the least `Winner::claim` of those that chose it.
  Strided<std::uint8_t> sums;  ///< The back end's own, while it finds the winners.

  // Before that, the memory of `sums` holds these, with kCodeReach more columns on each side than the codes.
  View<std::uint16_t> smooth_left;
  View<std::uint16_t> smooth_right;
  // And after it, these.
  View<Level> checked;  ///< With a column more on each side.
  View<Level> filtered;
  Strided<int> regions;  ///< Two for each pixel.
};

/// How the CPU lays out `Job::sums`: the state of each line that crosses rows, then the sums of one sweep.
struct CpuSums {
  static constexpr int kBandRows = 16;
  static constexpr int kSkew = 2;  ///< Each row of a band is so many columns behind the one above.
  static constexpr int kGap = 64;  ///< Before and after a line's costs.

  Size size;
  int depth;

  static int depth_for(int disparities) { return round_up(disparities, 64); }
  [[nodiscard]] int bands() const { return divide_up(size.height, kBandRows); }
  [[nodiscard]] int steps() const { return size.width + kSkew * (kBandRows - 1); }
  [[nodiscard]] std::size_t line_bytes() const { return depth + kGap; }
  [[nodiscard]] std::size_t axis_bytes() const { return (size.width + size.height) * line_bytes(); }
  [[nodiscard]] std::size_t state_bytes() const { return 3 * axis_bytes() + kGap; }
  [[nodiscard]] std::size_t band_bytes() const {
    return static_cast<std::size_t>(steps()) * kBandRows * depth;
  }
  [[nodiscard]] std::size_t bytes() const { return state_bytes() + bands() * band_bytes(); }
};

/// How the GPU lays it out: a volume for each Sweep, of rows with padding at each end.
/// Then the state of the paths along columns, halfway.
struct GpuSums {
  static constexpr int kGroup = 4;             ///< Adjacent pixels that share their loads of codes.
  static constexpr int kPadding = 2 * kGroup;  ///< The most pixels that a warp takes in one step.
  static constexpr int kHalfwayBytes = 8;      ///< For each column and candidate.

  Size size;
  int depth;

  static int depth_for(int disparities) { return disparities > 128 ? 256 : round_up(disparities, 64); }
  [[nodiscard]] HOST_DEVICE int padded_width() const { return round_up(size.width, kPadding); }
  [[nodiscard]] HOST_DEVICE int pitch() const { return padded_width() + 2 * kPadding; }
  [[nodiscard]] HOST_DEVICE std::size_t volume_bytes() const {
    return static_cast<std::size_t>(pitch()) * size.height * depth;
  }
  [[nodiscard]] std::size_t bytes() const {
    return 2 * volume_bytes() + std::size_t{kHalfwayBytes} * padded_width() * depth;
  }
};

}  // namespace skysift::stereo
