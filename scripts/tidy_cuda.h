#pragma once

// For clang-tidy alone: the stores that we use, and that nvcc declares but clang's CUDA headers do not.

__device__ void __stcs(float2* to, float2 value);
__device__ void __stwb(float* to, float value);
