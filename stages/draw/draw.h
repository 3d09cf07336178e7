#pragma once

#include <cstdint>

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"
#include "stages/common/lanes.h"

// An overlay is drawn in two steps. Its strokes first leave their depth in each pixel that they reach, and
// the greatest depth stays, whatever their order. The picture is then painted from the depths.

namespace skysift {

/// Draws a yellow line with a dark edge, so that it shows on any ground. Lengths are in pixels.
struct Pen {
  static constexpr float kDepthsPerPixel = 256;
  static constexpr float kEdgeDarkness = 0.6F;

  float width;

  /// Of the dark edge on each side.
  [[nodiscard]] HOST_DEVICE float edge() const { return 0.5F + width / 4; }
  /// No pixel is touched this far from a stroke's middle. Half a pixel of it is for smoothing.
  [[nodiscard]] HOST_DEVICE float reach() const { return width / 2 + edge() + 0.5F; }

  /// How far within a stroke's reach a pixel lies, at `distance` from its middle; 0 if it lies outside.
  [[nodiscard]] HOST_DEVICE int depth(float distance) const {
    return static_cast<int>(Max(reach() - distance, 0) * kDepthsPerPixel);
  }

  [[nodiscard]] HOST_DEVICE Rgb paint(Rgb ground, int depth) const {
    const float pixels = static_cast<float>(depth) / kDepthsPerPixel;
    const float ink = Min(Max(pixels - edge(), 0), 1);
    const float kept = (1 - kEdgeDarkness * Min(pixels, 1)) * (1 - ink);
    return {to_byte(kept * ground.r + ink * 255), to_byte(kept * ground.g + ink * 240),
            to_byte(kept * ground.b)};
  }
};

/// The second step.
struct Draw {
  View<const std::uint8_t> ground;  ///< Rows of bytes.
  int channels;
  View<const int> depths;
  View<Rgb> out;
  Pen pen;

  HOST_DEVICE Rgb operator()(int x, int y, int frame) const {
    const std::uint8_t* pixel = ground.row(y, frame) + static_cast<std::ptrdiff_t>(x) * channels;
    const Rgb color = channels == 1 ? Rgb{pixel[0], pixel[0], pixel[0]} : Rgb{pixel[0], pixel[1], pixel[2]};
    const int depth = depths.row(y, frame)[x];
    return depth == 0 ? color : pen.paint(color, depth);
  }

  static StageType describe(const Kernels& kernels);
};

}  // namespace skysift
