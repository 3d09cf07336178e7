#include "cuda/kernels/bundle.cuh"
#include "cuda/kernels/launch.cuh"
#include "stages/scale_space/octaves.h"

namespace skysift::cuda {
namespace {

#include "stages/scale_space/blur.inl"

constexpr int kThreads = 256;
constexpr int kRows = 8;

using Rows = Bundle<kRows>;
using HalfRows = Bundle<kRows / 2>;

/// The kRows pixels of a column at each distance from `top`, for a blur that asks for the distances in rising
/// order. One window slides up and one down, so each step loads one pixel.
class SlidingColumn {
 public:
  HOST_DEVICE SlidingColumn(const View<const float>& base, int frame, int x, int top)
      : column_(base.row(0, frame) + clamp_to(x, 0, base.size.width - 1)),
        pitch_(base.pitch),
        last_(base.size.height - 1),
        top_(top) {
    for (int row = 0; row < kRows; ++row) {
      above_.values[row] = below_.values[row] = pixel(top + row);
    }
  }

  HOST_DEVICE Rows at(int distance) {
    if (distance < 0) {
      for (int row = kRows - 1; row > 0; --row) {
        above_.values[row] = above_.values[row - 1];
      }
      above_.values[0] = pixel(top_ + distance);
      return above_;
    }
    if (distance > 0) {
      for (int row = 0; row < kRows - 1; ++row) {
        below_.values[row] = below_.values[row + 1];
      }
      below_.values[kRows - 1] = pixel(top_ + kRows - 1 + distance);
    }
    return below_;
  }

 private:
  HOST_DEVICE float pixel(int y) const { return column_[clamp_to(y, 0, last_) * pitch_]; }

  const float* column_;
  int pitch_, last_, top_;
  Rows above_, below_;
};

/// A block blurs kThreads columns down, and then along the rows those that have their whole radius among
/// them.
__global__ void __launch_bounds__(kThreads) blur_kernel(OPERATION Octaves op) {
  __shared__ HalfRows halves[2][kThreads];  // Neighbouring threads read neighbouring 16 bytes.
  const Size size = op.base.size;
  const int radius = op.radius;
  const int frame = static_cast<int>(blockIdx.z);
  const int thread = static_cast<int>(threadIdx.x);
  const int x = static_cast<int>(blockIdx.x) * (kThreads - 2 * radius) + thread - radius;
  const int top = static_cast<int>(blockIdx.y) * kRows;
  const auto weight = [&](int k) { return op.weights[k]; };

  SlidingColumn column(op.base, frame, x, top);
  const Rows down = blur(radius, weight, [&](int k) { return column.at(k); });
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    halves[row / (kRows / 2)][thread].values[row % (kRows / 2)] = down.values[row];
  }
  __syncthreads();

  if (thread < radius || thread >= kThreads - radius || x >= size.width) {
    return;
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const HalfRows blurred = blur(radius, weight, [&](int k) { return halves[half][thread + k]; });
#pragma unroll
    for (int row = 0; row < kRows / 2; ++row) {
      if (const int y = top + half * kRows / 2 + row; y < size.height) {
        op.layer.row(y, frame)[x] = blurred.values[row];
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
