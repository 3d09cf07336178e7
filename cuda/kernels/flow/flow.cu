#include "cuda/kernels/flow/relax.cuh"
#include "cuda/runtime/replay.h"
#include "stages/flow/flow.h"

namespace skysift::optical_flow::gpu {
namespace {

constexpr Size kBlock{32, 8};

template <class PerSite>
__global__ void __launch_bounds__(kBlock.area())
    step_kernel(OPERATION PerSite step, OPERATION Buffers buffers) {
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  cuda::await_previous_kernel();
  if (x < step.grid.size.width && y < step.grid.size.height) {
    compute(step, Site{buffers, static_cast<int>(blockIdx.z), step.grid, x, y});
  }
}

template <class PerSite>
void launch(const PerSite& step, const Buffers& buffers, int frames, cudaStream_t stream) {
  const dim3 block(kBlock.width, kBlock.height);
  cuda::launch_chained<step_kernel<PerSite>>({cuda::tiles(step.grid.size, kBlock, frames), block, stream},
                                             step, buffers);
}

void launch(const Relax& step, const Buffers& buffers, int frames, cudaStream_t stream) {
  const dim3 block(cuda::kWarp, kRelaxWarps);
  cuda::launch_chained<relax_kernel>({cuda::tiles(step.grid.size, kRelaxTile, frames), block, stream}, step,
                                     buffers.scratch);
}

cuda::LaunchKey key_of(const DenseFlow& op, int frames) {
  cuda::LaunchKey key{};
  auto next = key.begin();
  const auto add = [&](auto... values) { ((*next++ = static_cast<std::uintptr_t>(values)), ...); };
  const auto add_memory = [&](auto memory) {
    add(reinterpret_cast<std::uintptr_t>(memory.first), memory.stride);
  };
  const auto add_view = [&](auto view) {
    add_memory(view.pixels);
    add(view.pitch);
  };
  add(op.quality, frames, op.buffers.offsets.size.width, op.buffers.offsets.size.height);
  add_memory(op.buffers.scratch);
  add_view(op.buffers.pictures[0]);
  add_view(op.buffers.pictures[1]);
  add_view(op.buffers.offsets);
  return key;
}

}  // namespace
}  // namespace skysift::optical_flow::gpu

namespace skysift::cuda {

void run_on_gpu(const DenseFlow& op, int frames, cudaStream_t stream) {
  const auto launch_all = [&] {
    for (const optical_flow::Step& step : op.steps) {
      std::visit([&](const auto& which) { optical_flow::gpu::launch(which, op.buffers, frames, stream); },
                 step);
    }
  };
  // Each count of frames needs a graph of its own, and more pixels than this keep the card busy anyway.
  constexpr int kFewFrames = 2;
  constexpr std::size_t kFewPixels = 4'000'000;
  if (frames <= kFewFrames ||
      (frames == kMaxBatchFrames && frames * op.buffers.offsets.size.area() < kFewPixels)) {
    replay(optical_flow::gpu::key_of(op, frames), stream, launch_all);
  } else {
    launch_all();
  }
}

}  // namespace skysift::cuda
