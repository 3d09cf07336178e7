#pragma once

#include <bit>

#include "cuda/kernels/opaque.cuh"
#include "cuda/kernels/shifts.cuh"
#include "stages/flow/steps.h"

// The math of `flow` for one pixel in each thread. stages/flow/site_cpu.inl says what Site's functions do.

namespace skysift::optical_flow::gpu {

using Floats = float;
using Ints = int;

HOST_DEVICE float splat(float value) {
  return value;
}
HOST_DEVICE int splat_int(int value) {
  return value;
}
HOST_DEVICE int to_ints(float value) {
  return static_cast<int>(value);
}
HOST_DEVICE float to_floats(int value) {
  return static_cast<float>(value);
}
HOST_DEVICE int as_ints(float bits) {
  return std::bit_cast<int>(bits);
}
HOST_DEVICE float as_floats(int bits) {
  return std::bit_cast<float>(bits);
}
HOST_DEVICE int count_bits(int bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return std::popcount(static_cast<unsigned>(bits));
#endif
}

struct Pair {
  float even, odd;
};

/// One pixel. Reads are clamped to the grid, and the margins are not used.
struct Site {
  const Buffers& buffers;
  int frame;
  Grid grid;
  int column;
  int row;

  HOST_DEVICE float x() const { return to_floats(column); }
  HOST_DEVICE float y() const { return to_floats(row); }

  HOST_DEVICE float load(Plane plane, int dx = 0, int dy = 0) const {
    return value_at(grid, plane, moved(column, dx, grid.size.width), moved(row, dy, grid.size.height));
  }
  HOST_DEVICE void store(Plane plane, float value) const { *address(grid, plane, column, row) = value; }

  HOST_DEVICE float value_at(Grid on, Plane plane, int x, int y) const { return *address(on, plane, x, y); }
  HOST_DEVICE float first_of(Plane plane) const { return value_at(grid, plane, 0, 0); }
  HOST_DEVICE float gather(Grid on, Plane plane, float x, float y) const {
    return value_at(on, plane, to_ints(x), to_ints(y));
  }

  HOST_DEVICE Pair load_finer(Grid finer, Plane plane, int dx, int dy) const {
    const int y = moved(2 * row, dy, finer.size.height);
    return {value_at(finer, plane, moved(2 * column, dx, finer.size.width), y),
            value_at(finer, plane, moved(2 * column, dx + 1, finer.size.width), y)};
  }
  /// The odd pixel may fall into the margin.
  HOST_DEVICE void store_finer(Grid finer, Plane plane, int dy, Pair pair) const {
    if (2 * row + dy < finer.size.height) {
      *reinterpret_cast<float2*>(address(finer, plane, 2 * column, 2 * row + dy)) = {pair.even, pair.odd};
    }
  }

  HOST_DEVICE float input(int picture, int dx, int dy) const {
    return input_near(picture, column, row, dx, dy);
  }
  HOST_DEVICE Pair input_pair(int picture, int dx, int dy) const {
    return {input_near(picture, 2 * column, 2 * row, dx, dy),
            input_near(picture, 2 * column, 2 * row, dx + 1, dy)};
  }
  HOST_DEVICE void output(float u, float v) const { buffers.offsets.row(row, frame)[column] = {u, v}; }
  HOST_DEVICE void output_finer(int dy, Pair u, Pair v) const {
    if (2 * row + dy < buffers.offsets.size.height) {
      FieldVector* to = buffers.offsets.row(2 * row + dy, frame) + 2 * column;
      to[0] = {u.even, v.even};
      if (2 * column + 1 < buffers.offsets.size.width) {
        to[1] = {u.odd, v.odd};
      }
    }
  }

 private:
  static HOST_DEVICE int moved(int position, int step, int side) {
    return clamp_to(position + step, 0, side - 1);
  }

  HOST_DEVICE float* address(Grid on, Plane plane, int x, int y) const {
    return cuda::opaque(buffers.scratch[frame] + plane.origin) + (y * on.pitch + x);
  }

  HOST_DEVICE float input_near(int picture, int x, int y, int dx, int dy) const {
    const View<const std::uint8_t>& in = buffers.pictures[picture];
    return to_floats(cuda::opaque(
        in.pixels[frame])[moved(y, dy, in.size.height) * in.pitch + moved(x, dx, in.size.width)]);
  }
};

#include "stages/flow/math.inl"

}  // namespace skysift::optical_flow::gpu
