#pragma once

#include <cmath>

#include "pipeline/core/view.h"

// Hot math is written once, in *.inl files, as templates over a lane type: a float on CUDA, and a Highway
// vector on the CPU. These are the float forms of the Highway functions that it uses, hence their spelling.
//
// A *.inl file has no include guard. The CPU back end includes it inside Highway's namespace for each
// instruction set, since only there is it compiled for that set.

#ifdef __CUDACC__
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

namespace skysift {

// NOLINTBEGIN(readability-identifier-naming)

/// `value` in every lane of a vector like the first argument.
HOST_DEVICE float Splat(float /*like*/, float value) {
  return value;
}
HOST_DEVICE float MulAdd(float a, float b, float c) {
  return fmaf(a, b, c);
}
HOST_DEVICE float Min(float a, float b) {
#ifdef __CUDA_ARCH__
  return fminf(a, b);
#else
  return a < b ? a : b;
#endif
}
HOST_DEVICE float Max(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return a > b ? a : b;
#endif
}
HOST_DEVICE float Abs(float a) {
  return fabsf(a);
}
HOST_DEVICE float Neg(float a) {
  return -a;
}
HOST_DEVICE float Sqrt(float a) {
  return sqrtf(a);
}
HOST_DEVICE float Floor(float a) {
  return floorf(a);
}
HOST_DEVICE float IfThenElse(bool condition, float yes, float no) {
  return condition ? yes : no;
}

// NOLINTEND(readability-identifier-naming)

HOST_DEVICE int clamp_to(int value, int low, int high) {
  const int raised = value < low ? low : value;
  return raised > high ? high : raised;
}

/// Rounds to the nearest value in 0..255.
HOST_DEVICE std::uint8_t to_byte(float value) {
  return static_cast<std::uint8_t>(clamp_to(static_cast<int>(value + 0.5F), 0, 255));
}

}  // namespace skysift
