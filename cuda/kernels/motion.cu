#include <climits>

#include "cuda/kernels/launch.cuh"
#include "stages/motion/motion.h"
#include "stages/motion/sampling.h"

namespace skysift::cuda {
namespace {

#include "stages/motion/ransac.inl"

constexpr int kThreads = 256;

/// The threads of a block, as the team of ransac.inl.
struct BlockTeam {
  int& result;  ///< In shared memory.

  template <class Work>
  __device__ void each(int count, const Work& work) const {
    for (int i = static_cast<int>(threadIdx.x); i < count; i += kThreads) {
      work(i);
    }
    __syncthreads();
  }

  template <class Work>
  __device__ void once(const Work& work) const {
    __syncthreads();
    each(1, [&](int /*i*/) { work(); });
  }

  template <class Value>
  [[nodiscard]] __device__ int sum(int count, const Value& value) const {
    once([&] { result = 0; });
    int own = 0;
    each(count, [&](int i) { own += value(i); });
    each(kThreads, [&](int /*thread*/) { atomicAdd(&result, own); });
    return result;
  }

  /// A warp takes each value.
  template <class Value>
  [[nodiscard]] __device__ int least(int count, const Value& value) const {
    once([&] { result = INT_MAX; });
    const int lane = static_cast<int>(threadIdx.x) % kWarp;
    const auto sum_in_warp = [&](int terms, const auto& term) {
      int total = 0;
      for (int i = lane; i < terms; i += kWarp) {
        total += term(i);
      }
      for (int distance = kWarp / 2; distance > 0; distance /= 2) {
        total += __shfl_xor_sync(kAllLanes, total, distance);
      }
      return total;
    };
    int own = INT_MAX;
    each(count * kWarp, [&](int i) { own = min(own, value(i / kWarp, sum_in_warp)); });
    each(kThreads, [&](int /*thread*/) { atomicMin(&result, own); });
    return result;
  }
};

__global__ void __launch_bounds__(kThreads) estimate_motion(OPERATION Motion op) {
  __shared__ ransac::Workspace workspace;
  __shared__ int result;
  const BlockTeam team{result};
  ransac::Estimator(op, static_cast<int>(blockIdx.x), team, workspace).run();
}

}  // namespace

void run_on_gpu(const Motion& op, int frames, cudaStream_t stream) {
  Launch{static_cast<unsigned>(frames), kThreads, stream}(estimate_motion, op);
}

}  // namespace skysift::cuda
