#pragma once

#include <cmath>
#include <vector>

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"
#include "stages/fields/vector.h"

namespace skysift {

/// Where a row of a rectified view shows something. A curved border can cut a gap into it.
struct alignas(16) SeenColumns {
  float first = -INFINITY;
  float last = INFINITY;
  float gap_first = INFINITY;
  float gap_last = -INFINITY;

  [[nodiscard]] HOST_DEVICE bool has(float x) const {
    return (x >= first) & (x <= last) & ((x < gap_first) | (x > gap_last));
  }
};

struct DisparityToDepth {
  View<const float> in;
  View<float> out;
  float depth_at_one_pixel;  ///< The focal length times the baseline.
  float at_infinity;         ///< The disparity of what is infinitely far.
  /// For each row. The edge of a view's black border would otherwise pass for a thing.
  const SeenColumns* seen_left;
  const SeenColumns* seen_right;

  HOST_DEVICE float operator()(int x, int y, int frame) const {
    constexpr float kLeastParallax = 1e-6F;
    constexpr float kMostParallax = 1e6F;
    const float disparity = in.row(y, frame)[x];
    const float parallax = disparity - at_infinity;
    const auto column = static_cast<float>(x);
    const bool is_ahead = (parallax > kLeastParallax) & (parallax < kMostParallax);
    const bool is_left_seen = seen_left[y].has(column);
    const bool is_right_seen = seen_right[y].has(column - disparity);
    return choose(is_ahead & is_left_seen & is_right_seen, depth_at_one_pixel / parallax, invalid_vector().x);
  }

  /// `rectify` and `depth`.
  static std::vector<StageType> describe(const Kernels& kernels);
};

}  // namespace skysift
