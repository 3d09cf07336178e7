#include "cuda/kernels/launch.cuh"
#include "stages/stabilize/stabilize.h"

namespace skysift::cuda {
namespace {

#include "stages/stabilize/stabilize.inl"

constexpr Size kTile{256, 4};  ///< A warp for each row, which shares most of its input with the next.

template <int kChannels>
__global__ void stabilize_kernel(OPERATION Stabilize op) {
  using Row = Stretch<kChannels, kTile.width>;
  __shared__ float rows[kTile.height][kChannels][Row::kMaxColumns];

  const int lane = static_cast<int>(threadIdx.x);
  const int left = static_cast<int>(blockIdx.x) * kTile.width;
  const int y = static_cast<int>(blockIdx.y * kTile.height + threadIdx.y);
  const int frame = static_cast<int>(blockIdx.z);
  if (y >= op.size.height) {
    return;
  }
  const Row stretch(op, left, y, frame);
  auto& planes = rows[threadIdx.y];
  // As it stands, a level is the float of 2^-149 times its value. The gains of the two passes make up for
  // that.
#pragma unroll 3
  for (int index = lane; index < stretch.columns; index += kWarp) {
    stretch.cross_column(index, planes, 0x1p126F, [](std::uint8_t level) { return __uint_as_float(level); });
  }
  __syncwarp();

  std::uint8_t* out = op.out.row(y, frame) + (left + lane) * kChannels;
#pragma unroll 2
  for (int x = left + lane; x < stretch.end; x += kWarp, out += kWarp * kChannels) {
    const Cubic cubic(stretch.reachable(column_at(stretch.line, static_cast<float>(x))), 0x1p23F);
    const int first = static_cast<int>(cubic.whole) - 1 - stretch.first_column;
#pragma unroll
    for (int channel = 0; channel < kChannels; ++channel) {
      const float level =
          with_level_in_low_byte(cubic([&](int tap) { return planes[channel][first + tap]; }));
      out[channel] = static_cast<std::uint8_t>(__float_as_uint(level));
    }
  }
}

}  // namespace

void run_on_gpu(const Stabilize& op, int frames, cudaStream_t stream) {
  const Launch launch{tiles(op.size, kTile, frames), dim3(kWarp, kTile.height), stream};
  launch(op.channels == 1 ? stabilize_kernel<1> : stabilize_kernel<sizeof(Rgb)>, op);
}

}  // namespace skysift::cuda
