#pragma once

#include "cuda/runtime/stream.h"
#include "pipeline/core/view.h"

namespace skysift {
struct Octaves;
struct Resize;
struct Sift;
struct TraceKeypoints;
}  // namespace skysift

namespace skysift::cuda {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xFFFFFFFF;

/// Kernels take operations by value. This lets them index one without a copy in each thread.
#define OPERATION const __grid_constant__

struct Launch {
  dim3 grid;
  dim3 block;
  cudaStream_t stream;
  std::size_t shared_bytes = 0;

  template <class... Parameters, class... Arguments>
  void operator()(void (*kernel)(Parameters...), const Arguments&... arguments) const {
    kernel<<<grid, block, shared_bytes, stream>>>(arguments...);
    check(cudaGetLastError(), "launching a kernel");
  }
};

/// One block for each tile of each frame.
inline dim3 tiles(Size size, Size tile, int frames) {
  return dim3(divide_up(size.width, tile.width), divide_up(size.height, tile.height), frames);
}

// The kernels that are written for the GPU.
void run_on_gpu(const Octaves& op, int frames, cudaStream_t stream);
void run_on_gpu(const Resize& op, int frames, cudaStream_t stream);
void run_on_gpu(const Sift& op, int frames, cudaStream_t stream);
void run_on_gpu(const TraceKeypoints& op, int frames, cudaStream_t stream);

}  // namespace skysift::cuda
