#pragma once

#include <bit>
#include <cstdint>

#include "pipeline/graph/stage.h"
#include "stages/common/polar.h"

// Which values the two ends of a colour map stand for.

namespace skysift {

/// Keeps a value from 0 to 1; 0 for NaN.
HOST_DEVICE float saturate(float value) {
#ifdef __CUDA_ARCH__
  return __saturatef(value);
#else
  return Min(Max(value, 0), 1);
#endif
}

struct ColorScale {
  float low, high;

  bool operator==(const ColorScale&) const = default;
};

/// A scale in the form in which it is applied.
struct alignas(8) ScaleToShare {
  float low, gain;

  /// From 0 to 1; 0 for NaN.
  [[nodiscard]] HOST_DEVICE float share_of(float value) const { return saturate((value - low) * gain); }
};

/// What a plane's pixels hold.
enum class Quantity : std::uint8_t { kUint16, kUint32, kFloat, kDepth, kOffset, kCoordinate };

HOST_DEVICE bool is_finite(float value) {
  return Abs(value) < HUGE_VALF;
}

/// Depth is coloured by its inverse, as disparity is. Not finite for a depth that is invalid.
HOST_DEVICE float nearness_of(float depth) {
  return 1 / Max(depth, 0);
}

/// Finds each frame's scale from a grid of its pixels, and keeps it steady through a source's frames.
struct MeasureScale {
  static constexpr int kGridSide = 32;
  static constexpr int kSamples = kGridSide * kGridSide;
  static constexpr std::uint32_t kInvalidKey = 0xFFFFFFFF;

  struct State {
    ColorScale scale;
    bool is_known;
    bool is_moving;

    bool operator==(const State&) const = default;
  };

  /// What a frame shows by itself.
  struct Sighting {
    ColorScale scale;
    bool has_samples;
    bool is_fresh;  ///< As in SourceState.
  };

  Strided<const std::byte> in;
  Size size;
  Quantity quantity;
  ColorScale fixed;  ///< NaN for an end that is to be measured.
  float least_span;  ///< Noise in an even field is not blown up to all the colours.
  SourceState states[kMaxBatchFrames];
  Strided<std::uint32_t> end_keys;  ///< Scratch for two.
  Strided<ScaleToShare> out;

  [[nodiscard]] HOST_DEVICE bool is_fixed() const { return is_finite(fixed.low) && is_finite(fixed.high); }

  /// So many of the valid samples may lie beyond each end.
  HOST_DEVICE static int outliers_among(int valid) { return valid / 50; }

  /// Keys sort as their values do, with the invalid ones last.
  [[nodiscard]] HOST_DEVICE std::uint32_t key_of(int sample, int frame) const {
    const int x = (2 * (sample % kGridSide) + 1) * size.width / (2 * kGridSide);
    const int y = (2 * (sample / kGridSide) + 1) * size.height / (2 * kGridSide);
    const float value = value_at(x, y, frame);
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if (!is_finite(value)) {
      return kInvalidKey;
    }
    return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
  }

  HOST_DEVICE void write(ColorScale scale, int frame) const {
    *out[frame] = {scale.low, 1 / (scale.high - scale.low)};
  }

  [[nodiscard]] HOST_DEVICE State& state_of(int frame) const {
    return *reinterpret_cast<State*>(states[frame].memory);
  }

  /// From the keys at a frame's two ends.
  [[nodiscard]] HOST_DEVICE Sighting sighting_of(std::uint32_t low_key, std::uint32_t high_key,
                                                 int frame) const {
    const bool has_samples = low_key != kInvalidKey;
    return {widened(has_samples ? ColorScale{value_of(low_key), value_of(high_key)} : ColorScale{}),
            has_samples, states[frame].is_fresh};
  }

  /// Takes a source's state on to its next frame, and gives that frame's scale.
  HOST_DEVICE static ColorScale advance(State& state, Sighting seen) {
    if (seen.is_fresh || !state.is_known) {
      state = {seen.scale, seen.has_samples, /*is_moving=*/false};
    } else if (seen.has_samples) {
      follow(state, seen.scale);
    }
    return state.scale;
  }

 private:
  static constexpr std::uint32_t kSignBit = 0x80000000;

  HOST_DEVICE static float value_of(std::uint32_t key) {
    return std::bit_cast<float>((key & kSignBit) != 0 ? key & ~kSignBit : ~key);
  }

  [[nodiscard]] HOST_DEVICE float value_at(int x, int y, int frame) const {
    const int index = y * size.width + x;
    switch (quantity) {
      case Quantity::kUint16:
        return in.at<const std::uint16_t>(0)[frame][index];
      case Quantity::kUint32:
        return static_cast<float>(in.at<const std::uint32_t>(0)[frame][index]);
      case Quantity::kFloat:
        return in.at<const float>(0)[frame][index];
      case Quantity::kDepth:
        return nearness_of(in.at<const float>(0)[frame][index]);
      case Quantity::kOffset:
        return length_of(in.at<const Vec2>(0)[frame][index]);
      default:
        const Vec2 target = in.at<const Vec2>(0)[frame][index];
        return length_of({target.x - static_cast<float>(x), target.y - static_cast<float>(y)});
    }
  }

  /// With the fixed end put in, and the other moved as far away from it as it has to be.
  [[nodiscard]] HOST_DEVICE ColorScale widened(ColorScale seen) const {
    constexpr float kLeastShare = 0.02F;
    if (is_finite(fixed.high)) {
      return {Min(seen.low, fixed.high - Max(least_span, kLeastShare * Abs(fixed.high))), fixed.high};
    }
    const float low = is_finite(fixed.low) ? fixed.low : seen.low;
    return {low, Max(seen.high, low + Max(least_span, kLeastShare * Abs(low)))};
  }

  /// The scale stands still until it is well off, and then glides until it fits again.
  HOST_DEVICE static void follow(State& state, ColorScale seen) {
    constexpr float kStartsAt = 0.25F;  // All in shares of the scale's span.
    constexpr float kStopsAt = 0.05F;
    constexpr float kLongestStep = 0.04F;
    ColorScale& scale = state.scale;
    const float span = scale.high - scale.low;
    const float error = Max(Abs(seen.low - scale.low), Abs(seen.high - scale.high));
    state.is_moving = error > (state.is_moving ? kStopsAt : kStartsAt) * span;
    if (state.is_moving) {
      const float share = kLongestStep * span / error;
      scale = {scale.low + (seen.low - scale.low) * share, scale.high + (seen.high - scale.high) * share};
    }
  }
};

}  // namespace skysift
