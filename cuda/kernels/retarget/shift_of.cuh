#pragma once

namespace skysift::retarget {

/// How far a seam's steps lead to the right. Each has two bits: 0 is straight up, 1 left and 2 right.
template <class Steps>
__device__ int shift_of(Steps steps) {
  constexpr auto kLefts = static_cast<Steps>(0x5555555555555555);
  if constexpr (sizeof(Steps) > sizeof(unsigned)) {
    return __popcll(steps & ~kLefts) - __popcll(steps & kLefts);
  } else {
    return __popc(steps & ~kLefts) - __popc(steps & kLefts);
  }
}

}  // namespace skysift::retarget
