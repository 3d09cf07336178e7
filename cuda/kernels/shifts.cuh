#pragma once

#include "pipeline/core/view.h"

// The int forms of Highway's shifts, for shared math as in stages/common/lanes.h.

namespace skysift {

template <int kBits>
HOST_DEVICE int ShiftLeft(int value) {
  return value << kBits;
}

template <int kBits>
HOST_DEVICE int ShiftRight(int value) {
  return value >> kBits;
}

}  // namespace skysift
