#pragma once

#include "pipeline/core/view.h"

namespace skysift::cuda {

/// Hides how a pointer to global memory came about, or the compiler works that into every address anew.
/// Adding an index to the result is one instruction.
template <class T>
HOST_DEVICE T* opaque(T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

}  // namespace skysift::cuda
