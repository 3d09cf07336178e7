#pragma once

#include <cstdint>

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"
#include "stages/common/polar.h"

// Each tile of an overlay is drawn in two steps. The strokes first leave their depth in each pixel that they
// reach, and the greatest depth stays, whatever their order. The tile is then painted from the depths.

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

/// A circle, and a line from its centre to its rim.
struct KeypointMark {
  Vec2 centre;
  Vec2 direction;  ///< Of length 1.
  float radius;
  int left, top, right, bottom;  ///< The pixels that it may touch. Right and bottom are past the last.

  /// Keeps only its part in a tile. False if there is none.
  HOST_DEVICE bool cut_to(int tile_left, int tile_top, Size tile) {
    left = clamp_to(left, tile_left, tile_left + tile.width);
    right = clamp_to(right, tile_left, tile_left + tile.width);
    top = clamp_to(top, tile_top, tile_top + tile.height);
    bottom = clamp_to(bottom, tile_top, tile_top + tile.height);
    return left < right && top < bottom;
  }

  [[nodiscard]] HOST_DEVICE float distance_to(int x, int y) const {
    const float dx = static_cast<float>(x) - centre.x;
    const float dy = static_cast<float>(y) - centre.y;
    const float along = Min(Max(dx * direction.x + dy * direction.y, 0), radius);
    const float to_line = length_of({dx - along * direction.x, dy - along * direction.y});
    return Min(to_line, Abs(length_of({dx, dy}) - radius));
  }
};

/// An image with a mark for each keypoint.
struct Draw {
  static constexpr float kRadiusInScales = 2;
  static constexpr float kLeastRadiusInWidths = 3;  ///< A smaller circle would close up.

  Strided<const int> length;
  Strided<const float> xy;
  Strided<const float> scale;
  Strided<const float> angle;
  int max_keypoints;

  Vec2 zoom;  ///< A keypoint at p is drawn at p * zoom + shift.
  Vec2 shift;
  Pen pen;

  View<const std::uint8_t> ground;  ///< Rows of bytes.
  int channels;
  View<Rgb> out;

  [[nodiscard]] HOST_DEVICE Rgb ground_at(int x, int y, int frame) const {
    const std::uint8_t* pixel = ground.row(y, frame) + static_cast<std::ptrdiff_t>(x) * channels;
    return channels == 1 ? Rgb{pixel[0], pixel[0], pixel[0]} : Rgb{pixel[0], pixel[1], pixel[2]};
  }

  [[nodiscard]] HOST_DEVICE int count(int frame) const { return clamp_to(*length[frame], 0, max_keypoints); }

  [[nodiscard]] HOST_DEVICE KeypointMark mark(int index, int frame) const {
    const float* position = xy[frame] + static_cast<std::ptrdiff_t>(index) * 2;
    const Vec2 centre{position[0] * zoom.x + shift.x, position[1] * zoom.y + shift.y};
    const Vec2 unit = from_polar(1, angle[frame][index]);
    const Vec2 stretched{unit.x * zoom.x, unit.y * zoom.y};
    const float stretch = length_of(stretched);
    const float radius =
        Max(kRadiusInScales * scale[frame][index] * Sqrt(zoom.x * zoom.y), kLeastRadiusInWidths * pen.width);
    const float extent = radius + pen.reach();
    return {.centre = centre,
            .direction = {stretched.x / stretch, stretched.y / stretch},
            .radius = radius,
            .left = pixel_after(centre.x - extent, out.size.width),
            .top = pixel_after(centre.y - extent, out.size.height),
            .right = pixel_after(centre.x + extent, out.size.width),
            .bottom = pixel_after(centre.y + extent, out.size.height)};
  }

  /// The first pixel past `position`, kept within 0..`side`.
  HOST_DEVICE static int pixel_after(float position, int side) {
    return static_cast<int>(Min(Max(position + 1, 0), static_cast<float>(side)));
  }

  static StageType describe(const Kernels& kernels);
};

}  // namespace skysift
