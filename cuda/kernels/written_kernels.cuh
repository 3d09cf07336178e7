#pragma once

#include "cuda/runtime/stream.h"
#include "stages/operations.h"

namespace skysift::cuda {

// The kernels that are written for the GPU.
void run_on_gpu(const DenseFlow& op, int frames, cudaStream_t stream);
void run_on_gpu(const FrameToColor& op, int frames, cudaStream_t stream);
void run_on_gpu(const ImageToYuv& op, int frames, cudaStream_t stream);
void run_on_gpu(const Census& op, int frames, cudaStream_t stream);
void run_on_gpu(const Match& op, int frames, cudaStream_t stream);
void run_on_gpu(const MeasureScale& op, int frames, cudaStream_t stream);
void run_on_gpu(const Motion& op, int frames, cudaStream_t stream);
void run_on_gpu(const Convolve& op, int frames, cudaStream_t stream);
void run_on_gpu(const InvertField& op, int frames, cudaStream_t stream);
void run_on_gpu(const Octaves& op, int frames, cudaStream_t stream);
void run_on_gpu(const ReadPlane& op, int frames, cudaStream_t stream);
void run_on_gpu(const Remap& op, int frames, cudaStream_t stream);
void run_on_gpu(const Resize& op, int frames, cudaStream_t stream);
void run_on_gpu(const retarget::CoherentSeams& op, int frames, cudaStream_t stream);
void run_on_gpu(const retarget::ExactSeams& op, int frames, cudaStream_t stream);
void run_on_gpu(const retarget::Resample& op, int frames, cudaStream_t stream);
void run_on_gpu(const Sift& op, int frames, cudaStream_t stream);
void run_on_gpu(const Stabilize& op, int frames, cudaStream_t stream);
void run_on_gpu(const SurveyCells& op, int frames, cudaStream_t stream);
void run_on_gpu(const Stereo& op, int frames, cudaStream_t stream);
void run_on_gpu(const Draw& op, int frames, cudaStream_t stream);

}  // namespace skysift::cuda
