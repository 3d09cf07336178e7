// Regions are found in each tile, in shared memory, and then joined across the tiles' edges. Most are large
// within their tile already. These all count as one, which leaves very little to join.

#include "cuda/kernels/stereo/steps.cuh"
#include "stages/stereo/refine.h"

namespace skysift::stereo {
namespace {

using cuda::kAllLanes;
using cuda::kWarp;

constexpr int kSide = kWarp;
constexpr int kWarps = 8;
constexpr int kRowsPerWarp = kSide / kWarps;

/// The root of all regions that are known to be large, and of the invalid pixels.
constexpr int kLarge = -1;

/// Each pixel's parent is an earlier pixel of its region, itself, or kLarge.
struct Forest {
  int* parents;

  [[nodiscard]] __device__ int root_of(int pixel) const {
    for (int parent; pixel != kLarge && (parent = static_cast<volatile int*>(parents)[pixel]) != pixel;) {
      pixel = parent;
    }
    return pixel;
  }

  /// Threads may do this at once.
  __device__ void unite(int first, int second) const {
    while ((first = root_of(first)) != (second = root_of(second))) {
      const int later = max(first, second);
      second = min(first, second);
      first = atomicMin(parents + later, second);  // If it had a parent by now, that is united next.
    }
  }
};

struct Regions {
  View<Level> levels;
  Strided<int> memory;
  int speckle;

  [[nodiscard]] __device__ Forest forest(int frame) const { return {memory[frame]}; }
  /// At the root of a small region of a tile, its pixels; at its other pixels, 0.
  [[nodiscard]] __device__ int* sizes(int frame) const { return memory[frame] + levels.size.area(); }
  /// A pixel's parent.
  [[nodiscard]] __device__ int load(int x, int y, int frame) const {
    return memory[frame][y * levels.size.width + x];
  }
};

struct TileMemory {
  Level levels[kSide * kSide];
  int parents[kSide * kSide];
  int sizes[kSide * kSide];
  unsigned run_starts[kSide];  ///< A bit for each pixel that is not joined to the one on its left.
};

/// One thread's column of kRowsPerWarp pixels in a tile. The block must meet between the steps.
struct TileColumn {
  const Regions& regions;
  TileMemory& tile;
  Size size = regions.levels.size;
  int frame = static_cast<int>(blockIdx.z);
  int lane = static_cast<int>(threadIdx.x);
  int first_row = static_cast<int>(threadIdx.y) * kRowsPerWarp;
  int left = static_cast<int>(blockIdx.x) * kSide;
  int top = static_cast<int>(blockIdx.y) * kSide;
  unsigned links[kRowsPerWarp] = {};  ///< A bit for each pixel that is joined to the one above.
  int roots[kRowsPerWarp] = {};

  [[nodiscard]] __device__ bool is_inside(int row) const {
    return left + lane < size.width && top + row < size.height;
  }
  [[nodiscard]] __device__ int start_of_run(int row) const {
    return 31 - __clz(tile.run_starts[row] & kAllLanes >> (31 - lane));
  }

  __device__ void find_runs() {
    Level loaded[kRowsPerWarp];
#pragma unroll
    for (int i = 0; i < kRowsPerWarp; ++i) {
      loaded[i] = regions.levels.row(min(top + first_row + i, size.height - 1),
                                     frame)[min(left + lane, size.width - 1)];
    }
#pragma unroll
    for (int i = 0; i < kRowsPerWarp; ++i) {
      const int row = first_row + i;
      const Level level = is_inside(row) ? loaded[i] : kInvalid;
      const Level before = __shfl_up_sync(kAllLanes, level, 1);
      const unsigned starts = __ballot_sync(kAllLanes, lane == 0 || !are_joined(before, level));
      if (lane == 0) {
        tile.run_starts[row] = starts;
      }
      tile.levels[row * kSide + lane] = level;
      tile.parents[row * kSide + lane] = row * kSide + lane;
      tile.sizes[row * kSide + lane] = 0;
    }
  }

  /// Returns whether, as far as these rows show, the tile is one large region.
  __device__ bool find_links() {
    bool is_one_region = regions.speckle < kSide * kSide;
#pragma unroll
    for (int i = 0; i < kRowsPerWarp; ++i) {
      const int row = first_row + i;
      const int pixel = row * kSide + lane;
      links[i] =
          __ballot_sync(kAllLanes, row > 0 && are_joined(tile.levels[pixel], tile.levels[pixel - kSide]));
      is_one_region &= tile.run_starts[row] == 1 && (row == 0 || links[i] != 0);
    }
    return is_one_region;
  }

  /// Such a tile lies wholly inside the picture.
  __device__ void store_as_large() const {
#pragma unroll
    for (int row = first_row; row < first_row + kRowsPerWarp; ++row) {
      regions.forest(frame).parents[(top + row) * size.width + left + lane] = kLarge;
    }
  }

  __device__ void unite_runs() {
#pragma unroll
    for (int i = 0; i < kRowsPerWarp; ++i) {
      const int row = first_row + i;
      const unsigned repeats = links[i] << 1 & ~(tile.run_starts[row] | tile.run_starts[max(row - 1, 0)]);
      if ((links[i] & ~repeats) >> lane & 1) {
        Forest{tile.parents}.unite(row * kSide + start_of_run(row),
                                   (row - 1) * kSide + start_of_run(row - 1));
      }
    }
  }

  __device__ void count_regions() {
#pragma unroll
    for (int i = 0; i < kRowsPerWarp; ++i) {
      const int row = first_row + i;
      const int start = start_of_run(row);
      // The row above often has the same root, and the walk up the tree may end there.
      const int parent = tile.parents[row * kSide + start];
      const bool follows = i > 0 && parent == (row - 1) * kSide + start_of_run(row - 1);
      roots[i] = follows ? roots[max(i - 1, 0)] : Forest{tile.parents}.root_of(parent);
      if (lane == kSide - 1 || (tile.run_starts[row] >> (lane + 1) & 1)) {
        atomicAdd(&tile.sizes[roots[i]], lane + 1 - start);
      }
    }
  }

  __device__ void store() const {
#pragma unroll
    for (int i = 0; i < kRowsPerWarp; ++i) {
      const int row = first_row + i;
      if (is_inside(row)) {
        const int pixel = (top + row) * size.width + left + lane;
        const bool is_small =
            tile.levels[row * kSide + lane] != kInvalid && tile.sizes[roots[i]] <= regions.speckle;
        const int root = (top + roots[i] / kSide) * size.width + left + roots[i] % kSide;
        regions.forest(frame).parents[pixel] = is_small ? root : kLarge;
        if (is_small) {
          regions.sizes(frame)[pixel] = tile.sizes[row * kSide + lane];
        }
      }
    }
  }
};

__global__ void __launch_bounds__(kWarps* kWarp) label_tiles(OPERATION Regions regions) {
  __shared__ TileMemory tile;
  TileColumn column{regions, tile};
  column.find_runs();
  __syncthreads();
  if (__syncthreads_and(column.find_links())) {  // As most tiles are.
    column.store_as_large();
    return;
  }
  column.unite_runs();
  __syncthreads();
  column.count_regions();
  __syncthreads();
  column.store();
}

/// One warp takes a tile's top edge, and another its left edge.
__global__ void join_tiles(OPERATION Regions regions) {
  const Size size = regions.levels.size;
  const int frame = static_cast<int>(blockIdx.z);
  const bool is_top = threadIdx.y == 0;
  const int x = static_cast<int>(blockIdx.x * kSide + (is_top ? threadIdx.x : 0));
  const int y = static_cast<int>(blockIdx.y * kSide + (is_top ? 0 : threadIdx.x));
  const int other_x = is_top ? x : x - 1;
  const int other_y = is_top ? y - 1 : y;
  if (x < size.width && y < size.height && other_x >= 0 && other_y >= 0 &&
      are_joined(regions.levels.row(y, frame)[x], regions.levels.row(other_y, frame)[other_x])) {
    regions.forest(frame).unite(y * size.width + x, other_y * size.width + other_x);
  }
}

struct AddSizes : Regions {
  __device__ void operator()(int parent, int x, int y, int frame) const {
    const int pixel = y * levels.size.width + x;
    const int root = forest(frame).root_of(parent);
    if (root != kLarge && root != pixel && sizes(frame)[pixel] > 0) {
      atomicAdd(sizes(frame) + root, sizes(frame)[pixel]);
    }
  }
};

struct Erase : Regions {
  __device__ void operator()(int parent, int x, int y, int frame) const {
    const int root = forest(frame).root_of(parent);
    if (root != kLarge && sizes(frame)[root] <= speckle) {
      levels.row(y, frame)[x] = kInvalid;
    }
  }
};

}  // namespace

void remove_speckles_on_gpu(const Job& job, int frames, cudaStream_t stream) {
  const Regions regions{job.filtered, job.regions, job.settings.speckle};
  const Size size = job.filtered.size;
  const dim3 grid = cuda::tiles(size, {kSide, kSide}, frames);
  cuda::Launch{grid, dim3(kWarp, kWarps), stream}(label_tiles, regions);
  cuda::Launch{grid, dim3(kWarp, 2), stream}(join_tiles, regions);
  for_each_pixel(size, frames, stream, AddSizes{regions});
  for_each_pixel(size, frames, stream, Erase{regions});
}

}  // namespace skysift::stereo
