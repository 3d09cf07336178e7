#pragma once

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"
#include "stages/common/lanes.h"

namespace skysift {

inline constexpr Kind kDifferences{"differences of Gaussians"};

/// One octave. Both views hold the layers one below the other.
struct Dog {
  View<const float> in;
  View<float> out;
  int layer_height;
  bool rectify;

  HOST_DEVICE float operator()(int x, int y, int frame) const {
    const float difference = in.row(y + layer_height, frame)[x] - in.row(y, frame)[x];
    return rectify ? Max(difference, 0) : difference;
  }

  static StageType describe(const Kernels& kernels);
};

}  // namespace skysift
