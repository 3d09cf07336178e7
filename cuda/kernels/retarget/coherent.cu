#include <bit>
#include <climits>

#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/retarget/coherent_paths.cuh"
#include "stages/retarget/coherent/cells.h"

namespace skysift::retarget {
namespace {

#define TEAM __device__ __forceinline__

template <class Work>
TEAM void together(int count, const Work& work) {
  __syncthreads();
  for (int index = static_cast<int>(threadIdx.x); index < count; index += static_cast<int>(blockDim.x)) {
    work(index);
  }
  __syncthreads();
}

template <class Work>
TEAM void each_cell(Size size, const Work& work) {
  together(size.width * size.height, [&](int index) { work(index % size.width, index / size.width, index); });
}

TEAM int increment(int& counter) {
  return atomicAdd(&counter, 1);
}

TEAM void lower(int& least, int value) {
  atomicMin(&least, value);
}

using Paths = StripPaths;

#include "stages/retarget/coherent/team.inl"

constexpr int kCameraThreads = 320;  // One for each shift of the search.
constexpr int kSettleThreads = 512;
constexpr int kCellThreads = 128;
static_assert(kSettleThreads >= StripPaths::kLeastThreads);

__global__ void measure_kernel(OPERATION CoherentSeams op, Grid grid) {
  const int column = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int row = static_cast<int>(blockIdx.y);
  const int frame = static_cast<int>(blockIdx.z);
  if (column >= grid.columns) {
    return;
  }
  const int step = grid.detail_step();
  const int left = grid.left(column);
  const int right = grid.left(column + 1);
  PixelSums sums{};
  for (int y = grid.top(row); y < grid.top(row + 1); ++y) {
    const Pixel* line = op.in.row(y, frame);
    const Pixel* below = op.in.row(min(y + step, grid.image.height - 1), frame);
    for (int x = left; x < right; ++x) {
      const PixelSums pixel = measure_pixel(line[x], line[min(x + step, grid.image.width - 1)], below[x]);
      for (int i = 0; i < kMeasures; ++i) {
        sums[i] += pixel[i];
      }
    }
  }
  store_cell(grid, column, row, sums, *op.work[frame]);
}

__global__ void coarse_kernel(OPERATION CoherentSeams op, Grid grid) {
  fill_coarse_grid(grid, *op.work[blockIdx.x]);
}

__global__ void __launch_bounds__(kCameraThreads) camera_kernel(OPERATION CoherentSeams op, Grid grid) {
  __shared__ union {
    CameraShared camera;
    EnergyShared energy;
  } shared;
  if (blockIdx.y == 0) {
    find_camera(grid, op.before[blockIdx.x], *op.work[blockIdx.x], shared.camera);
  } else {
    compute_energy(grid, *op.work[blockIdx.x], shared.energy);
  }
}

__global__ void __launch_bounds__(kSettleThreads, 1) settle_kernel(OPERATION CoherentSeams op) {
  __shared__ SettleShared shared;
  settle_frames(op, static_cast<int>(blockIdx.x), static_cast<int>(gridDim.x), shared);
}

__global__ void place_kernel(OPERATION CoherentSeams op, Grid grid) {
  const int row = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (row < grid.rows) {
    place_cells(grid, op.width, row, *op.work[blockIdx.y]);
  }
}

__global__ void map_kernel(OPERATION CoherentSeams op, Grid grid) {
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int row = static_cast<int>(blockIdx.y);
  const int frame = static_cast<int>(blockIdx.z);
  if (x <= op.width) {
    op.map.edges.row(row, frame)[x] = source_edge(grid, *op.work[frame], op.width, x, row);
  }
}

}  // namespace
}  // namespace skysift::retarget

namespace skysift::cuda {

void run_on_gpu(const retarget::CoherentSeams& op, int frames, cudaStream_t stream) {
  using namespace retarget;
  const Grid grid(op.in.size);
  const Size run{kCellThreads, 1};
  Launch{tiles(grid.size(), run, frames), kCellThreads, stream}(measure_kernel, op, grid);
  Launch{dim3(frames), kSettleThreads, stream}(coarse_kernel, op, grid);
  Launch{dim3(frames, 2), kCameraThreads, stream}(camera_kernel, op, grid);
  Launch{dim3(frames), kSettleThreads, stream}(settle_kernel, op);
  Launch{dim3(divide_up(grid.rows, kWarp), frames), kWarp, stream}(place_kernel, op, grid);
  Launch{tiles({op.width + 1, grid.rows}, run, frames), kCellThreads, stream}(map_kernel, op, grid);
}

}  // namespace skysift::cuda
