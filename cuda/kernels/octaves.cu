#include "cuda/kernels/launch.cuh"
#include "stages/scale_space/octaves.h"

namespace skysift::cuda {
namespace {

#include "stages/scale_space/blur.inl"

constexpr int kThreads = 256;
constexpr int kRows = 4;

/// Four rows of one column, blurred together so that they share the loop and its weights.
struct Column {
  float rows[kRows];
};

HOST_DEVICE Column operator+(Column a, const Column& b) {
  for (int row = 0; row < kRows; ++row) {
    a.rows[row] += b.rows[row];
  }
  return a;
}

HOST_DEVICE Column operator*(float weight, Column column) {
  for (float& value : column.rows) {
    value *= weight;
  }
  return column;
}

HOST_DEVICE Column MulAdd(float weight, const Column& column,
                          Column sum) {  // NOLINT(readability-identifier-naming)
  for (int row = 0; row < kRows; ++row) {
    sum.rows[row] = fmaf(weight, column.rows[row], sum.rows[row]);
  }
  return sum;
}

/// A block blurs kThreads columns down, and then along the rows those that have their whole radius among
/// them.
__global__ void __launch_bounds__(kThreads) blur_kernel(OPERATION Octaves op) {
  __shared__ __align__(16) Column columns[kThreads];
  const Size size = op.base.size;
  const int radius = op.radius;
  const int frame = static_cast<int>(blockIdx.z);
  const int thread = static_cast<int>(threadIdx.x);
  const int x = static_cast<int>(blockIdx.x) * (kThreads - 2 * radius) + thread - radius;
  const int top = static_cast<int>(blockIdx.y) * kRows;
  const auto weight = [&](int k) { return op.weights[k]; };

  const float* base = op.base.row(0, frame) + clamp_to(x, 0, size.width - 1);
  columns[thread] = blur(radius, weight, [&](int k) {
    Column column;
    for (int row = 0; row < kRows; ++row) {
      column.rows[row] = __ldg(base + clamp_to(top + row + k, 0, size.height - 1) * op.base.pitch);
    }
    return column;
  });
  __syncthreads();

  if (thread >= radius && thread < kThreads - radius && x < size.width) {
    const Column blurred = blur(radius, weight, [&](int k) { return columns[thread + k]; });
    for (int row = 0; row < kRows; ++row) {
      if (top + row < size.height) {
        op.layer.row(top + row, frame)[x] = blurred.rows[row];
      }
    }
  }
}

}  // namespace

void run_on_gpu(const Octaves& op, int frames, cudaStream_t stream) {
  static_assert(kThreads > 2 * kMaxBlurRadius);
  Launch{tiles(op.base.size, {kThreads - 2 * op.radius, kRows}, frames), kThreads, stream}(blur_kernel, op);
}

}  // namespace skysift::cuda
