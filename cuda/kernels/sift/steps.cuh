#pragma once

#include "cuda/kernels/launch.cuh"
#include "stages/sift/sift.h"

// The steps of SIFT on the GPU, in the order in which they run. stages/sift/sift.h says what each does.

namespace skysift::sift {

void detect_on_gpu(const Sift& op, int frames, int octave, cudaStream_t stream);
void select_on_gpu(const Sift& op, int frames, cudaStream_t stream);
void orient_on_gpu(const Sift& op, int frames, cudaStream_t stream);
void describe_on_gpu(const Sift& op, int frames, cudaStream_t stream);

}  // namespace skysift::sift
