#include <cub/block/block_reduce.cuh>

#include "cuda/kernels/pointwise.cuh"
#include "cuda/kernels/stereo/steps.cuh"
#include "stages/stereo/agreement.h"
#include "stages/stereo/steps.h"
#include "stages/stereo/stereo.h"

namespace skysift::stereo {
namespace {

constexpr int kContrastThreads = 1024;

/// It also clears the sums for sample_kernel.
__global__ void __launch_bounds__(kContrastThreads) contrast_kernel(OPERATION Job job) {
  __shared__ std::uint32_t total;
  if (threadIdx.x == 0) {
    total = 0;
  }
  __syncthreads();
  std::uint32_t sum = 0;
#pragma unroll
  for (int first = 0; first < Contrast::kSamples; first += kContrastThreads) {
    sum += Contrast::sample(job, first + static_cast<int>(threadIdx.x), static_cast<int>(blockIdx.x));
  }
  atomicAdd(&total, sum);
  __syncthreads();
  if (threadIdx.x == 0) {
    *job.ramp[blockIdx.x] = Contrast::ramp(total, job.settings);
    *job.agreement[blockIdx.x] = {};
  }
}

constexpr int kPatchSide = 4;
constexpr Size kPatchBlock{cuda::kWarp, 4};

/// A thread loads the window around a patch once, in whole words, for all operations. Rows end in margins.
template <class... Ops>
__global__ void __launch_bounds__(kPatchBlock.area(), 4)
    windows_kernel(View<const std::uint16_t> in, Size size, Ops... ops) {
  constexpr int kSide = kPatchSide + 2 * kCodeReach;
  const int left = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) * kPatchSide;
  const int top = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y) * kPatchSide;
  const int frame = static_cast<int>(blockIdx.z);
  if (left >= size.width || top >= size.height) {
    return;
  }
  int window[kSide][round_up(kSide, 4)];
#pragma unroll
  for (int row = 0; row < kSide; ++row) {
    const std::uint16_t* pixels = in.row(clamp_to(top + row - kCodeReach, 0, size.height - 1), frame) + left;
#pragma unroll
    for (int first = 0; first < kSide; first += 4) {
      const uint2 four = __ldg(reinterpret_cast<const uint2*>(pixels + first));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        window[row][first + i] =
            static_cast<int>(__byte_perm(i < 2 ? four.x : four.y, 0, i % 2 ? 0x4432 : 0x4410));
      }
    }
  }
  uint4 runs[kPatchSide][sizeof...(Ops)];
#pragma unroll
  for (int row = 0; row < kPatchSide; ++row) {
    const auto value = [&](const auto& op, int i) {
      const auto at = [&](int dx, int dy) { return window[row + kCodeReach + dy][i + kCodeReach + dx]; };
      return op.of(at, left + i, top + row, frame);
    };
    uint4* run = runs[row];
    ((*run++ = {value(ops, 0), value(ops, 1), value(ops, 2), value(ops, 3)}), ...);
  }
#pragma unroll
  for (int row = 0; row < kPatchSide; ++row) {
    if (const uint4* run = runs[row]; top + row < size.height) {
      ((*reinterpret_cast<uint4*>(ops.out.row(top + row, frame) + left) = *run++), ...);
    }
  }
}

constexpr Size kSampleBlock{cuda::kWarp, 8};

__global__ void __launch_bounds__(kSampleBlock.area()) sample_kernel(OPERATION Job job) {
  using Reduce =
      cub::BlockReduce<long long, kSampleBlock.width, cub::BLOCK_REDUCE_WARP_REDUCTIONS, kSampleBlock.height>;
  __shared__ Reduce::TempStorage storage[Agreement::kSums];
  const Size grid = sample_grid(job.out.size);
  const int column = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int row = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  const int frame = static_cast<int>(blockIdx.z);
  long long sums[Agreement::kSums] = {};
  if (column < grid.width && row < grid.height) {
    add_sample(job, column, row, frame, sums);
  }
#pragma unroll
  for (int i = 0; i < Agreement::kSums; ++i) {
    const long long total = Reduce(storage[i]).Sum(sums[i]);
    if (threadIdx.x == 0 && threadIdx.y == 0) {
      atomicAdd(reinterpret_cast<unsigned long long*>(&job.agreement[frame]->sums[i]), total);
    }
  }
}

__global__ void judge_kernel(Strided<Agreement> agreement) {
  judge(*agreement[static_cast<int>(threadIdx.x)]);
}

struct StoreFinished {
  Finish finish;

  [[nodiscard]] __device__ Level load(int x, int y, int frame) const { return finish.in.row(y, frame)[x]; }
  __device__ void operator()(Level level, int x, int y, int frame) const {
    finish.out.row(y, frame)[x] = finish.of(level, x, y, frame);
  }
};

struct Gpu {
  int frames;
  cudaStream_t stream;

  template <class Op>
  void map(const Op& op) const {
    cuda::run_on_gpu(op, frames, stream);
  }
  void map(const Finish& op) const { for_each_pixel(op.out.size, frames, stream, StoreFinished{op}); }
  template <class... More>
  void map_windows(const Encode& op, const More&... more) const {
    const auto kernel = &windows_kernel<Encode, More...>;
    const dim3 grid =
        cuda::tiles(op.out.size, {kPatchBlock.width * kPatchSide, kPatchBlock.height * kPatchSide}, frames);
    cuda::Launch{grid, dim3(kPatchBlock.width, kPatchBlock.height), stream}(kernel, op.in, op.out.size, op,
                                                                            more...);
  }
  void measure_contrast(const Job& job) const {
    cuda::Launch{dim3(frames), kContrastThreads, stream}(contrast_kernel, job);
  }
  void judge_views(const Job& job) const {
    const dim3 grid = cuda::tiles(sample_grid(job.out.size), kSampleBlock, frames);
    cuda::Launch{grid, dim3(kSampleBlock.width, kSampleBlock.height), stream}(sample_kernel, job);
    cuda::Launch{1, dim3(frames), stream}(judge_kernel, job.agreement);
  }
  void find_winners(const Job& job) const { find_winners_on_gpu(job, frames, stream); }
  void remove_speckles(const Job& job) const { remove_speckles_on_gpu(job, frames, stream); }
};

}  // namespace
}  // namespace skysift::stereo

namespace skysift::cuda {

void run_on_gpu(const Stereo& op, int frames, cudaStream_t stream) {
  stereo::run_steps(op.job, stereo::Gpu{frames, stream});
}

}  // namespace skysift::cuda
