#pragma once

#include <cstdint>

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"
#include "stages/common/lanes.h"

namespace skysift {

inline constexpr Kind kOctaves{"octaves"};

/// No octave after the first has a shorter side.
inline constexpr int kMinOctaveSide = 16;
inline constexpr int kMaxBlurRadius = 64;

constexpr Size next_octave_size(Size size) {
  return {divide_up(size.width, 2), divide_up(size.height, 2)};
}

HOST_DEVICE float gray_to_float(int gray) {
  return static_cast<float>(gray) * (1.0F / 255);
}

struct GrayToFloat {
  View<const std::uint8_t> in;
  View<float> out;

  HOST_DEVICE float operator()(int x, int y, int frame) const { return gray_to_float(in.row(y, frame)[x]); }
};

struct Decimate {
  View<const float> in;
  View<float> out;

  HOST_DEVICE float operator()(int x, int y, int frame) const { return in.row(2 * y, frame)[x + x]; }
};

struct LayerBlur {
  int radius;
  float weights[kMaxBlurRadius + 1];  ///< 0 past the radius.
};

/// Blurs an octave's base into some of its layers, while it is in the cache: down the columns, then along the
/// rows, replicating the borders.
struct Octaves {
  static constexpr int kMaxLayers = 8;  ///< A kernel's parameters must fit in 4 KiB.

  View<const float> base;  ///< Its pitch is a multiple of 16.
  View<float> layers;      ///< One below the other.
  int layer_count;
  LayerBlur blurs[kMaxLayers];  ///< Their radii never fall.

  static StageType describe(const Kernels& kernels);
};

}  // namespace skysift
