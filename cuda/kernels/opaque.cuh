#pragma once

namespace skysift::cuda {

/// Hides how a pointer to global memory came about, or the compiler works that into every address anew.
/// Use it through `__ldg` and `__stwb`, which know where it points.
template <class T>
__device__ __forceinline__ T* opaque(T* pointer) {
  asm volatile("" : "+l"(pointer));
  return pointer;
}

}  // namespace skysift::cuda
