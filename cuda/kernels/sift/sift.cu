#include "cuda/kernels/sift/steps.cuh"

namespace skysift::cuda {

void run_on_gpu(const Sift& op, int frames, cudaStream_t stream) {
  check(cudaMemset2DAsync(op.tally[0], op.tally.stride, 0, sizeof(sift::Tally), frames, stream),
        "clearing counters");
  for (int octave = 0; octave < op.octave_count; ++octave) {
    sift::detect_on_gpu(op, frames, octave, stream);
  }
  sift::select_on_gpu(op, frames, stream);
  sift::orient_on_gpu(op, frames, stream);
  sift::describe_on_gpu(op, frames, stream);
}

}  // namespace skysift::cuda
