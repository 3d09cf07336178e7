#pragma once

#include <cstdint>

#include "pipeline/core/view.h"

namespace skysift {

/// The weights 0.299, 0.587 and 0.114 in 16-bit fixed point. They add up to 1, so greys keep their value.
HOST_DEVICE int weighted_sum_of(Rgb color) {
  return 19595 * color.r + 38470 * color.g + 7471 * color.b;
}

HOST_DEVICE std::uint8_t gray_of(Rgb color) {
  return static_cast<std::uint8_t>((weighted_sum_of(color) + 32768) >> 16);
}

/// 256 times the gray, before that is rounded.
HOST_DEVICE std::uint16_t deep_gray_of(Rgb color) {
  return static_cast<std::uint16_t>((weighted_sum_of(color) + 128) >> 8);
}

}  // namespace skysift
