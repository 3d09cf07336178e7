#pragma once

#include <bit>
#include <cstdint>

#include "stages/colorize/scale.h"
#include "stages/common/kernels.h"
#include "stages/fields/vector.h"

// The colour maps are sums of ramps rather than tables, and choose only between finished values, so that
// compilers vectorise them.

namespace skysift {

/// Rises from 0 at `from` to 1 at `to`.
HOST_DEVICE float ramp(float position, float from, float to) {
  return saturate(MulAdd(position, 1 / (to - from), -from / (to - from)));
}

/// Added to a level from 0 to 255, it leaves the nearest whole one in the float's last bits.
inline constexpr float kRoundsLevel = 0x1p23F;

/// Black unless `is_shown`.
HOST_DEVICE std::uint8_t rounded_level(float sum, bool is_shown = true) {
  return static_cast<std::uint8_t>(std::bit_cast<std::uint32_t>(sum) & -static_cast<std::uint32_t>(is_shown));
}

/// Deep or float samples to bytes. Colour images are given as rows of samples.
template <class Sample>
struct LevelsToBytes {
  View<const Sample> in;
  View<std::uint8_t> out;
  Strided<const ScaleToShare> scale;

  HOST_DEVICE std::uint8_t operator()(int x, int y, int frame) const {
    return rounded_level(255 * scale[frame]->share_of(static_cast<float>(in.row(y, frame)[x])) +
                         kRoundsLevel);
  }
};

/// Disparity or depth: from blue for the far through cyan, green and orange to red for the near.
struct DistanceToColor {
  static constexpr bool kReadsWidePixels = true;

  View<const float> in;
  View<Rgb> out;
  Strided<const ScaleToShare> scale;
  bool is_depth;

  [[nodiscard]] HOST_DEVICE float look_up(int x, int y, int frame) const { return in.row(y, frame)[x]; }

  [[nodiscard]] HOST_DEVICE Rgb follow(float stored, int frame) const {
    const float value = is_depth ? nearness_of(stored) : stored;
    const float share = scale[frame]->share_of(value);
    const auto between = [&](float a, float b, float c, float d, float e) {
      float level = MulAdd(b - a, ramp(share, 0, 0.25F), a);
      level = MulAdd(c - b, ramp(share, 0.25F, 0.5F), level);
      level = MulAdd(d - c, ramp(share, 0.5F, 0.75F), level);
      level = MulAdd(e - d, ramp(share, 0.75F, 1), level);
      return rounded_level(level + kRoundsLevel, is_finite(value));
    };
    return {between(50, 30, 120, 250, 190), between(40, 180, 245, 170, 20), between(170, 240, 90, 40, 15)};
  }

  HOST_DEVICE Rgb operator()(int x, int y, int frame) const { return follow(look_up(x, y, frame), frame); }
};

/// A vector's direction in turns, clockwise from the right, good to 0.1 degrees.
HOST_DEVICE float turns_of(Vec2 vector) {
  const float across = Abs(vector.x);
  const float down = Abs(vector.y);
  const float slope = Min(across, down) / Max(Max(across, down), 1e-20F);
  float turns = slope * MulAdd(1 - slope, MulAdd(0.01055F, slope, 0.03895F), 0.125F);
  turns = Abs((down > across ? 0.25F : 0) - turns);
  turns = Abs((vector.x < 0 ? 0.5F : 0) - turns);
  return Abs((vector.y < 0 ? 1.0F : 0) - turns);
}

/// The Middlebury colour wheel: the hue gives the direction, and the colour pales to white at rest.
struct Colorize {
  static constexpr bool kReadsWidePixels = true;

  View<const FieldVector> in;
  View<Rgb> out;
  Strided<const ScaleToShare> scale;
  float origin;  ///< 1 if the field holds coordinates, and 0 for offsets.

  [[nodiscard]] HOST_DEVICE Vec2 look_up(int x, int y, int frame) const {
    const FieldVector& stored = in.row(y, frame)[x];
    return {stored.x - origin * static_cast<float>(x), stored.y - origin * static_cast<float>(y)};
  }

  [[nodiscard]] HOST_DEVICE Rgb follow(Vec2 offset, int frame) const {
    const float length = length_of(offset);
    const float dimming = -255 * scale[frame]->share_of(length);
    const auto lacking = [&](float share) {
      return rounded_level(MulAdd(dimming, share, 255 + kRoundsLevel), is_finite(length));
    };
    // In 55ths of a turn, red is at 0, yellow at 15, green at 21, cyan at 25, blue at 36 and magenta at 49.
    const float turns = turns_of(offset);
    const auto past = [&](float from, float to) { return ramp(turns, from / 55, to / 55); };
    return {lacking(past(15, 21) - past(36, 49)), lacking(past(15, 0) + past(25, 36)),
            lacking(past(25, 21) + past(49, 55))};
  }

  HOST_DEVICE Rgb operator()(int x, int y, int frame) const { return follow(look_up(x, y, frame), frame); }

  static StageType describe(const Kernels& kernels);
};

}  // namespace skysift
