#include "cuda/kernels/launch.cuh"
#include "stages/retarget/exact/layout.h"

// Each seam takes two launches, and the host never waits.
//
// In the sweep, a warp has one tile of one strip. All warps compute their energies at once; each then waits
// for the costs above its tile, and hands its own on. Tiles overlap by the height of a strip on both sides,
// so a warp needs nothing from its neighbours. The first strip is the short one: it starts above the image,
// where all energy is 0.
//
// A warp waits only for blocks with lower numbers, which the card starts first.

namespace skysift::retarget {
namespace {

using cuda::kAllLanes;
using cuda::kWarp;

HOST_DEVICE int Abs(int value) {
  return abs(value);
}

#include "stages/retarget/exact/sobel.inl"

constexpr int kLaneColumns = 4;
constexpr int kSpan = kWarp * kLaneColumns;
constexpr int kTileColumns = kSpan - 2 * kStripRows;
constexpr int kRowThreads = 128;

/// A key is a cost times 4, plus a step. So the least key is the least cost, with ties settled in this order.
enum Step : unsigned { kUp, kUpLeft, kUpRight, kStepMask };
constexpr unsigned kWallKey = 4U * kWall;

/// The 32 steps of a strip, two bits each, with those of its first row lowest.
using Steps = std::uint64_t;

/// How far the steps lead to the right.
__device__ int shift_of(Steps steps) {
  constexpr Steps kLefts = 0x5555555555555555;
  return __popcll(steps & ~kLefts) - __popcll(steps & kLefts);
}

/// One seam of a batch.
struct Round {
  ExactLayout layout;
  Strided<std::byte> scratch;
  Size size;  ///< Before the seam is taken.
  int seam;

  [[nodiscard]] __device__ std::uint8_t* gray(int frame, int seams_taken, int y) const {
    return layout.row<std::uint8_t>(scratch[frame], layout.gray[seams_taken % 2], y);
  }
  /// Below a strip. In place of a step, they have the `stamp`.
  [[nodiscard]] __device__ unsigned* keys(int frame, int strip) const {
    return layout.row<unsigned>(scratch[frame], layout.costs, strip);
  }
  /// Through a strip, for each column of its last row.
  [[nodiscard]] __device__ Steps* paths(int frame, int strip) const {
    return layout.row<Steps>(scratch[frame], layout.strip, strip);
  }
  /// The complement of the least key of the last row and its column, so that it starts from 0.
  [[nodiscard]] __device__ unsigned long long& winner(int frame) const {
    return reinterpret_cast<unsigned long long*>(scratch[frame] + layout.winners)[seam];
  }
  /// Tells this seam's keys from those of the one before, and from cleared memory.
  [[nodiscard]] __device__ unsigned stamp() const { return 1 + seam % 2; }
  [[nodiscard]] __device__ int rows_above_image() const { return layout.strips * kStripRows - size.height; }
};

struct Tile {
  unsigned gray[kStripRows + 2][kWarp];
  uint4 energy[kStripRows][kWarp];  ///< Times 4.
  Steps steps[kSpan];
};

/// `x` is the lane's first column, and `top` the strip's first row.
__device__ void compute_energy(const Round& round, int frame, int x, int top, Tile& tile) {
  const int lane = static_cast<int>(threadIdx.x);
#pragma unroll
  for (int row = 0; row < kStripRows + 2; ++row) {
    const int y = clamp_to(top + row - 1, 0, round.size.height - 1);
    tile.gray[row][lane] = __ldg(reinterpret_cast<const unsigned*>(round.gray(frame, round.seam, y) + x));
  }
  __syncwarp();

  // The span's outermost columns get wrong neighbours, but have no say in the tile's own.
  int window[3][kLaneColumns + 2];
  const auto slide = [&](int row) {
    const unsigned* words = tile.gray[row];
    for (int i = 0; i < kLaneColumns + 2; ++i) {
      window[0][i] = window[1][i];
      window[1][i] = window[2][i];
    }
    window[2][0] = byte_of(words[max(lane - 1, 0)], 3);
    for (int i = 0; i < kLaneColumns; ++i) {
      window[2][i + 1] = byte_of(words[lane], i);
    }
    window[2][kLaneColumns + 1] = byte_of(words[min(lane + 1, kWarp - 1)], 0);
  };
  slide(0);
  slide(1);
#pragma unroll 4
  for (int row = 0; row < kStripRows; ++row) {
    slide(row + 2);
    const auto energy = [&](int i) {
      const bool is_wall = x + i == -1 || x + i == round.size.width;
      const unsigned inside = 4 * sobel_energy([&](int dx, int dy) { return window[dy + 1][i + dx + 1]; });
      return is_wall ? kWallKey : (top + row < 0 ? 0 : inside);
    };
    tile.energy[row][lane] = {energy(0), energy(1), energy(2), energy(3)};
  }
}

/// Waits for the keys below the strip before. Each carries its own stamp, so no fence is needed.
__device__ void await_keys(const Round& round, int frame, int strip, int x, unsigned (&keys)[kLaneColumns]) {
  const auto is_inside = [&](int i) { return x + i >= 0 && x + i < round.size.width; };
  for (bool has_all = strip == 0; !has_all;) {
    asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(keys[0]), "=r"(keys[1]), "=r"(keys[2]), "=r"(keys[3])
                 : "l"(round.keys(frame, strip - 1) + x));
    bool has_own = true;
    for (int i = 0; i < kLaneColumns; ++i) {
      has_own &= !is_inside(i) || (keys[i] & kStepMask) == round.stamp();
    }
    has_all = __all_sync(kAllLanes, has_own);
  }
  for (int i = 0; i < kLaneColumns; ++i) {
    keys[i] = is_inside(i) ? keys[i] & ~kStepMask : kWallKey;
  }
}

/// Takes the keys through 16 rows, and collects the steps.
__device__ void descend(const uint4 (*energy)[kWarp], unsigned (&keys)[kLaneColumns],
                        unsigned (&steps)[kLaneColumns]) {
#pragma unroll
  for (int row = 0; row < kStripRows / 2; ++row) {
    const unsigned above[] = {__shfl_up_sync(kAllLanes, keys[3], 1),  keys[0], keys[1], keys[2], keys[3],
                              __shfl_down_sync(kAllLanes, keys[0], 1)};
    const uint4 four = energy[row][threadIdx.x];
    const unsigned own[] = {four.x, four.y, four.z, four.w};
    for (int i = 0; i < kLaneColumns; ++i) {
      // What comes from another lane comes last.
      const unsigned best =
          i == 0 ? __viaddmin_u32(above[i], kUpLeft, __viaddmin_u32(above[i + 2], kUpRight, above[i + 1]))
                 : __viaddmin_u32(above[i + 2], kUpRight, __viaddmin_u32(above[i], kUpLeft, above[i + 1]));
      keys[i] = (best & ~kStepMask) + own[i];
      steps[i] = __funnelshift_r(steps[i], best, 2);
    }
  }
}

__device__ void store_paths(const Round& round, int frame, int strip, int left, const Tile& tile) {
#pragma unroll
  for (int first = 0; first < kTileColumns; first += kWarp) {
    const int end = first + static_cast<int>(threadIdx.x);
    int column = kStripRows + end;
    Steps path = 0;
#pragma unroll
    for (int row = kStripRows - 1; row >= 0; --row) {
      const unsigned step = (tile.steps[column] >> (2 * row)) & kStepMask;
      path |= static_cast<Steps>(step) << (2 * row);
      column += step == kUpRight ? 1 : -static_cast<int>(step);
    }
    round.paths(frame, strip)[left + end] = path;
  }
}

__global__ void __launch_bounds__(kWarp) sweep_kernel(OPERATION Round round) {
  __shared__ Tile tile;
  const int lane = static_cast<int>(threadIdx.x);
  const int left = static_cast<int>(blockIdx.x) * kTileColumns;
  const int frame = static_cast<int>(blockIdx.y);
  const int strip = static_cast<int>(blockIdx.z);
  const int x = left - kStripRows + lane * kLaneColumns;
  compute_energy(round, frame, x, strip * kStripRows - round.rows_above_image(), tile);

  unsigned keys[kLaneColumns] = {};
  unsigned upper[kLaneColumns] = {};
  unsigned lower[kLaneColumns] = {};
  await_keys(round, frame, strip, x, keys);
  descend(tile.energy, keys, upper);
  descend(tile.energy + kStripRows / 2, keys, lower);

  const bool is_own = x >= left && x < left + kTileColumns;
  if (is_own) {
    const unsigned stamp = round.stamp();
    asm volatile("st.relaxed.gpu.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(round.keys(frame, strip) + x),
                 "r"(keys[0] | stamp), "r"(keys[1] | stamp), "r"(keys[2] | stamp), "r"(keys[3] | stamp));
  }
  if (strip == round.layout.strips - 1) {
    unsigned long long least = ~0ULL;
    for (int i = 0; i < kLaneColumns; ++i) {
      if (is_own && x + i < round.size.width) {
        least = min(least, static_cast<unsigned long long>(keys[i]) << 32 | (x + i));
      }
    }
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      least = min(least, __shfl_xor_sync(kAllLanes, least, distance));
    }
    if (lane == 0) {
      atomicMax(&round.winner(frame), ~least);
    }
  }

  for (int i = 0; i < kLaneColumns; ++i) {
    tile.steps[lane * kLaneColumns + i] = static_cast<Steps>(lower[i]) << 32 | upper[i];
  }
  __syncwarp();
  store_paths(round, frame, strip, left, tile);
}

/// A block writes `width` pixels, and repeats the first and the last beyond them.
template <class Gray>
__device__ void write_row(std::uint8_t* out, int width, const Gray& gray) {
#pragma unroll 4
  for (int x = 4 * static_cast<int>(threadIdx.x) - 4; x <= width; x += 4 * kRowThreads) {
    const auto at = [&](int i) { return gray(clamp_to(x + i, 0, width - 1)); };
    *reinterpret_cast<uchar4*>(out + x) = {at(0), at(1), at(2), at(3)};
  }
}

__global__ void start_kernel(OPERATION ExactSeams op, OPERATION Round round) {
  const int y = static_cast<int>(blockIdx.x);
  const int frame = static_cast<int>(blockIdx.y);
  const Pixel* in = op.in.row(y, frame);
  write_row(round.gray(frame, 0, y), round.size.width, [&](int x) { return gray_of_pixel(in[x]); });
}

/// A block follows the seam up to its row, a strip at a time, and copies that row without it.
__global__ void remove_kernel(OPERATION Round round) {
  const int y = static_cast<int>(blockIdx.x);
  const int frame = static_cast<int>(blockIdx.y);
  const int own_strip = (y + round.rows_above_image()) / kStripRows;
  const int row = (y + round.rows_above_image()) % kStripRows;
  int column = static_cast<int>(~round.winner(frame) & 0xFFFF);
  for (int strip = round.layout.strips - 1; strip > own_strip; --strip) {
    column += shift_of(round.paths(frame, strip)[column]);
  }
  column += shift_of(round.paths(frame, own_strip)[column] >> (2 * row) >> 2);
  if (threadIdx.x == 0) {
    round.layout.seam_columns(round.scratch[frame], y)[round.seam] = static_cast<std::uint16_t>(column);
  }
  const std::uint8_t* in = round.gray(frame, round.seam, y);
  write_row(round.gray(frame, round.seam + 1, y), round.size.width - 1,
            [&](int x) { return __ldg(in + x + (x >= column ? 1 : 0)); });
}

/// Puts the seams back, last first, to see where each pixel was.
__global__ void map_kernel(OPERATION ExactSeams op, OPERATION ExactLayout layout) {
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y);
  const int frame = static_cast<int>(blockIdx.z);
  if (x >= op.width) {
    return;
  }
  const std::uint16_t* seams = layout.seam_columns(op.scratch[frame], y);
  int column = x;
  for (int seam = layout.seams - 1; seam >= 0; --seam) {
    column += column >= seams[seam] ? 1 : 0;
  }
  op.map.edges.row(y, frame)[x] = static_cast<float>(column);
}

}  // namespace
}  // namespace skysift::retarget

namespace skysift::cuda {

void run_on_gpu(const retarget::ExactSeams& op, int frames, cudaStream_t stream) {
  using namespace retarget;
  const ExactLayout layout(op.in.size, op.width);
  for (int frame = 0; frame < frames; ++frame) {
    check(cudaMemsetAsync(op.scratch[frame] + layout.costs, 0, layout.strip - layout.costs, stream),
          "clearing the costs and winners");
  }
  Round round{layout, op.scratch, op.in.size, 0};
  const Launch for_rows{dim3(op.in.size.height, frames), kRowThreads, stream};
  for_rows(start_kernel, op, round);
  for (; round.seam < layout.seams; ++round.seam, --round.size.width) {
    const dim3 all_tiles(divide_up(round.size.width, kTileColumns), frames, layout.strips);
    Launch{all_tiles, kWarp, stream}(sweep_kernel, round);
    for_rows(remove_kernel, round);
  }
  Launch{tiles({op.width, op.in.size.height}, {kRowThreads, 1}, frames), kRowThreads, stream}(map_kernel, op,
                                                                                              layout);
}

}  // namespace skysift::cuda
