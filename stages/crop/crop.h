#pragma once

#include <cstdint>

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"

namespace skysift {

/// Works on rows of bytes, so `left` counts bytes.
struct Crop {
  View<const std::uint8_t> in;
  View<std::uint8_t> out;
  int left;
  int top;

  HOST_DEVICE std::uint8_t operator()(int x, int y, int frame) const {
    return in.row(top + y, frame)[left + x];
  }

  static StageType describe(const Kernels& kernels);
};

}  // namespace skysift
