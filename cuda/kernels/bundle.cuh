#pragma once

#include <bit>

#include "stages/common/lanes.h"

namespace skysift::cuda {

/// Several floats that take the same weights, as a lane type for shared math. A thread that works on a bundle
/// pays for each loop step and each weight once.
template <int kCount>
struct alignas(16) Bundle {
  float values[kCount];

  friend HOST_DEVICE Bundle operator+(Bundle a, const Bundle& b) {
    for (int i = 0; i < kCount; ++i) {
      a.values[i] += b.values[i];
    }
    return a;
  }

  friend HOST_DEVICE Bundle operator*(float weight, Bundle bundle) {
    for (float& value : bundle.values) {
      value *= weight;
    }
    return bundle;
  }

  friend HOST_DEVICE Bundle MulAdd(float weight, const Bundle& bundle, Bundle sum) {
    for (int i = 0; i < kCount; ++i) {
      sum.values[i] = fmaf(weight, bundle.values[i], sum.values[i]);
    }
    return sum;
  }
};

/// A number under 2^23 as a float. Placing it in a mantissa is faster than a conversion.
HOST_DEVICE float small_to_float(unsigned bits) {
  constexpr unsigned kTwoToThe23 = 0x4B000000;
  return std::bit_cast<float>(kTwoToThe23 | bits) - std::bit_cast<float>(kTwoToThe23);
}

}  // namespace skysift::cuda
