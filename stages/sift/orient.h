#pragma once

#include "stages/common/lanes.h"
#include "stages/common/polar.h"
#include "stages/sift/types.h"

// Where a candidate's patches lie, and its dominant directions.

namespace skysift::sift {

// In multiples of the keypoint's scale. A descriptor's cell is three such multiples wide, as in Lowe's SIFT.
inline constexpr float kOrientationSpacing = 0.8F;
inline constexpr float kOrientationWindow = 2.2F;
inline constexpr float kDescriptorSpacing = 3.0F / kCellStep;

/// A second direction counts if its peak has this share of the first's height.
inline constexpr float kSecondPeakShare = 0.8F;

/// A square grid of samples, centred on (x, y). Its columns advance by (step_x, step_y).
struct Patch {
  float x, y, step_x, step_y;
};

HOST_DEVICE Patch orientation_patch(const Candidate& candidate) {
  return {candidate.x, candidate.y, kOrientationSpacing * candidate.sigma, 0};
}

HOST_DEVICE Patch descriptor_patch(const Candidate& candidate, float angle) {
  const Vec2 step = from_polar(kDescriptorSpacing * candidate.sigma, angle);
  return {candidate.x, candidate.y, step.x, step.y};
}

/// The bin's peak as an angle in [0, 2 pi), from a parabola through its neighbours.
HOST_DEVICE float peak_angle(const float* heights, int bin) {
  const float left = heights[(bin + kAngleBins - 1) % kAngleBins];
  const float right = heights[(bin + 1) % kAngleBins];
  const float shift = (right - left) / (2 * ((heights[bin] - left) + (heights[bin] - right)));
  const float angle = (static_cast<float>(bin) + shift) * (2 * kPi / kAngleBins);
  const float wrapped = angle < 0 ? angle + 2 * kPi : angle;
  return wrapped < 2 * kPi ? wrapped : 0;
}

/// A histogram has two more bins than a turn, so that votes need no wrapping.
inline constexpr int kVoteBins = kAngleBins + 2;

/// The height of the smoothed histogram at `bin`.
HOST_DEVICE float smoothed_votes(const int* votes, int bin) {
  const auto at = [&](int offset) {
    const int wrapped = (bin + offset + kAngleBins) % kAngleBins;
    return static_cast<float>(votes[wrapped] +
                              (wrapped < kVoteBins - kAngleBins ? votes[wrapped + kAngleBins] : 0));
  };
  return 6 * at(0) + 4 * (at(-1) + at(1)) + (at(-2) + at(2));
}

/// The highest one or two peaks of a smoothed histogram. A flat one has none.
HOST_DEVICE Directions dominant_directions(const float* heights) {
  int first = -1;
  int second = -1;
  float first_height = 0;
  float second_height = 0;
  float left = heights[kAngleBins - 1];
  float height = heights[0];
  for (int bin = 0; bin < kAngleBins; ++bin) {
    const float right = heights[bin + 1 < kAngleBins ? bin + 1 : 0];
    const float peak = height > left && height >= right ? height : 0;
    if (peak > first_height) {
      second = first;
      second_height = first_height;
      first = bin;
      first_height = peak;
    } else if (peak > second_height) {
      second = bin;
      second_height = peak;
    }
    left = height;
    height = right;
  }
  if (first < 0) {
    return {0, {0, 0}};
  }
  if (second_height < kSecondPeakShare * first_height) {
    return {1, {peak_angle(heights, first), 0}};
  }
  return {2, {peak_angle(heights, first), peak_angle(heights, second)}};
}

}  // namespace skysift::sift
