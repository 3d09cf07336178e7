#pragma once

#include "stages/common/polar.h"
#include "stages/draw/draw.h"

namespace skysift {

/// A circle, and a line from its centre to its rim.
struct KeypointMark {
  Vec2 centre;
  Vec2 direction;  ///< Of length 1.
  float radius;
  int left, top, right, bottom;  ///< The pixels that it may touch. Right and bottom are past the last.

  [[nodiscard]] HOST_DEVICE float distance_to(int x, int y) const {
    const float dx = static_cast<float>(x) - centre.x;
    const float dy = static_cast<float>(y) - centre.y;
    const float along = Min(Max(dx * direction.x + dy * direction.y, 0), radius);
    const float to_line = length_of({dx - along * direction.x, dy - along * direction.y});
    return Min(to_line, Abs(length_of({dx, dy}) - radius));
  }
};

/// The first step of drawing features: raises `depths`, which start at 0, to those of each keypoint's mark.
struct TraceKeypoints {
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
  View<int> depths;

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
            .left = pixel_after(centre.x - extent, depths.size.width),
            .top = pixel_after(centre.y - extent, depths.size.height),
            .right = pixel_after(centre.x + extent, depths.size.width),
            .bottom = pixel_after(centre.y + extent, depths.size.height)};
  }

  /// The first pixel past `position`, kept within 0..`side`.
  HOST_DEVICE static int pixel_after(float position, int side) {
    return static_cast<int>(Min(Max(position + 1, 0), static_cast<float>(side)));
  }
};

}  // namespace skysift
