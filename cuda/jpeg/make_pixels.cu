#include "cuda/jpeg/token_reader.cuh"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/shifts.cuh"

namespace skysift::jpeg {
namespace {

constexpr int kThreads = 128;

// The scalar forms of Highway's functions.
HOST_DEVICE int Splat(int /*like*/, int value) {
  return value;
}
HOST_DEVICE int Min(int a, int b) {
  return a < b ? a : b;
}
HOST_DEVICE int Max(int a, int b) {
  return a > b ? a : b;
}

#include "pipeline/sources/jpeg/idct.inl"

/// One thread's block.
struct PlacedBlock {
  const std::int16_t* coefficients;  ///< kThreads apart.
  std::byte* corner;
  int pitch;
  Size room;  ///< From the corner to the plane's edges.

  HOST_DEVICE int coefficient(int rank) const { return coefficients[rank * kThreads]; }

  HOST_DEVICE void store(int y, std::uint32_t left, std::uint32_t right) const {
    if (y >= room.height) {
      return;
    }
    std::byte* out = corner + y * pitch;
    const std::uint64_t pixels = std::uint64_t{right} << 32 | left;
    if (room.width >= kBlockSide && reinterpret_cast<std::uintptr_t>(out) % sizeof(pixels) == 0) {
      *reinterpret_cast<std::uint64_t*>(out) = pixels;
      return;
    }
    for (int x = 0; x < Min(kBlockSide, room.width); ++x) {
      out[x] = static_cast<std::byte>(pixels >> 8 * x);
    }
  }
};

HOST_DEVICE Size blocks_in(Size plane) {
  return {divide_up(plane.width, kBlockSide), divide_up(plane.height, kBlockSide)};
}

__global__ void __launch_bounds__(kThreads) decode_blocks(OPERATION Job job, int component_index) {
  __shared__ HuffmanTable table;
  __shared__ std::int16_t coefficients[kBlockArea][kThreads];
  share_tables((*job.tables)[component_index][kAc], table);

  const Layout& layout = job.layout;
  const Component& component = layout.components[component_index];
  const Size blocks = blocks_in(component.plane);
  const int index = blockIdx.x * kThreads + threadIdx.x;
  const int x = index % blocks.width;
  const int y = index / blocks.width;
  if (y >= blocks.height || *job.is_in_doubt != 0) {
    return;
  }
  const auto [across, down] = component.blocks;
  const int unit = y / down * layout.units.width + x / across;
  const BlockStart start =
      job.starts[unit * layout.blocks_in_unit + component.first_block + y % down * across + x % across];

  TokenReader in(job.data, start.position);
#pragma unroll
  for (int rank = 0; rank < kBlockArea; ++rank) {
    coefficients[rank][threadIdx.x] = rank == 0 ? start.dc : 0;
  }
  for (int settled = 1; settled < kBlockArea;) {
    const std::uint32_t window = in.window();
    const Token token = table.find(window);
    in.skip(token);
    settled += token.step();
    if (settled <= kBlockArea) {
      coefficients[settled - 1][threadIdx.x] = token.value(window);
    }
  }

  const auto [width, height] = component.plane;
  std::byte* corner =
      job.pixels + component.plane_offset + Size{width, y * kBlockSide}.area() + x * kBlockSide;
  const Size room{width - x * kBlockSide, height - y * kBlockSide};
  transform_block<int>(component, PlacedBlock{&coefficients[0][threadIdx.x], corner, width, room});
}

}  // namespace

void make_pixels(const Job& job, cudaStream_t stream) {
  for (int component = 0; component < job.layout.kept_components; ++component) {
    const std::size_t blocks = blocks_in(job.layout.components[component].plane).area();
    cuda::Launch{dim3(divide_up(blocks, kThreads)), kThreads, stream}(decode_blocks, job, component);
  }
}

}  // namespace skysift::jpeg
