#include "cuda/kernels/pointwise.cuh"
#include "stages/resize/resize.h"

namespace skysift::cuda {
namespace {

#include "stages/resize/resize.inl"

struct FilterColumns {
  View<const std::uint8_t> in;
  View<float> out;
  ResizeAxis axis;

  HOST_DEVICE float operator()(int x, int y, int frame) const {
    const std::uint8_t* top = in.row(axis.first[y], frame) + x;
    return weighted_sum(
        axis.taps, [&](int tap) { return axis.weight(y, tap); },
        [&](std::ptrdiff_t tap) { return static_cast<float>(top[tap * in.pitch]); });
  }
};

struct FilterRows {
  View<const float> in;
  View<std::uint8_t> out;
  ResizeAxis axis;

  HOST_DEVICE std::uint8_t operator()(int x, int y, int frame) const {
    const float* left = in.row(y, frame) + axis.first[x];
    return to_byte(weighted_sum(
        axis.taps, [&](int tap) { return axis.weight(x, tap); },
        [&](std::ptrdiff_t tap) { return left[tap * axis.step]; }));
  }
};

}  // namespace

void run_on_gpu(const Resize& op, int frames, cudaStream_t stream) {
  run_on_gpu(FilterColumns{op.in, op.between, op.vertical}, frames, stream);
  run_on_gpu(FilterRows{op.between.read_only(), op.out, op.horizontal}, frames, stream);
}

}  // namespace skysift::cuda
