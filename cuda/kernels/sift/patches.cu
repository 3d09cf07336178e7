// Half a warp takes a keypoint, with one thread for each column of its patch.

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "cuda/kernels/bundle.cuh"
#include "cuda/kernels/sift/steps.cuh"
#include "stages/sift/orient.h"
#include "stages/sift/select.h"

namespace skysift::sift {
namespace {

using cuda::kAllLanes;

#include "stages/sift/patch.inl"

constexpr int kThreads = 128;
constexpr int kPatchesPerBlock = kThreads / kPatchSide;
constexpr int kListThreads = 256;

/// A thread's column of a patch. All threads of the warp use it together.
class Samples {
 public:
  __device__ Samples(const Sift& op, int frame, const Candidate& candidate, const Patch& patch) {
    const View<std::uint16_t> layer = op.layer(candidate.octave, candidate.layer);
    const std::uint16_t* pixels = layer.row(0, frame);
    const auto fetch = [&](float x, float y) {
      const std::uint16_t* upper = pixels + (static_cast<int>(y) * layer.pitch + static_cast<int>(x));
      const std::uint16_t* lower = upper + layer.pitch;
      return Quad<float>{read(upper), read(upper + 1), read(lower), read(lower + 1)};
    };
#pragma unroll
    for (int row = 0; row < kPatchSide; ++row) {
      own_[row] = sample_patch(patch, layer.size, static_cast<float>(threadIdx.x % kPatchSide), row, fetch);
    }
  }

  /// In the last column it is meaningless, and gets no weight.
  __device__ Gradient<float> gradient(int row) const {
    return gradient_of(Quad<float>{own_[row], right(row), own_[row + 1], right(row + 1)});
  }

 private:
  __device__ static float read(const std::uint16_t* pixel) {
    return cuda::small_to_float(__ldg(pixel));
  }

  __device__ float right(int row) const {
    return __shfl_down_sync(kAllLanes, own_[row], 1, kPatchSide);
  }

  float own_[kPatchSide];
};

__device__ float sum_over_cells(float value) {
#pragma unroll
  for (int half = kCells / 2; half > 0; half /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, half);
  }
  return value;
}

__global__ void __launch_bounds__(kThreads) orient_kernel(OPERATION Sift op) {
  __shared__ int votes[kPatchesPerBlock][kVoteBins];
  __shared__ float heights[kPatchesPerBlock][kAngleBins + 1];
  const int frame = static_cast<int>(blockIdx.y);
  const int first = static_cast<int>(blockIdx.x) * kPatchesPerBlock;
  const int count = selected_count(op, frame);
  if (first >= count) {
    return;
  }
  const int patch = static_cast<int>(threadIdx.x) / kPatchSide;
  const int column = static_cast<int>(threadIdx.x) % kPatchSide;
  for (int bin = column; bin < kVoteBins; bin += kPatchSide) {
    votes[patch][bin] = 0;
  }

  // Threads past the end repeat the last candidate, so that their warp stays whole.
  const Candidate candidate = op.selected[frame][min(first + patch, count - 1)];
  const Samples samples(op, frame, candidate, orientation_patch(candidate));
  const float column_weight = op.patch_weights.orientation[column];
  __syncwarp();
#pragma unroll
  for (int row = 0; row < kGradientSide; ++row) {
    const Vote<float> vote =
        orientation_vote(samples.gradient(row), column_weight, op.patch_weights.orientation[row]);
    int* bins = &votes[patch][static_cast<int>(vote.bin)];
    atomicAdd(bins, static_cast<int>(vote.lower));
    atomicAdd(bins + 1, static_cast<int>(vote.upper));
  }
  __syncwarp();
  for (int bin = column; bin < kAngleBins; bin += kPatchSide) {
    heights[patch][bin] = smoothed_votes(votes[patch], bin);
  }
  __syncthreads();

  const int own = static_cast<int>(threadIdx.x);
  if (own < kPatchesPerBlock && first + own < count) {
    op.directions[frame][first + own] = dominant_directions(heights[own]);
  }
}

/// A block lists the keypoints of kListThreads candidates, after those of all candidates before them.
__global__ void __launch_bounds__(kListThreads) list_kernel(OPERATION Sift op) {
  using Reduce = cub::BlockReduce<int, kListThreads>;
  using Scan = cub::BlockScan<int, kListThreads>;
  __shared__ Reduce::TempStorage reduce_storage;
  __shared__ Scan::TempStorage scan_storage;
  const int frame = static_cast<int>(blockIdx.y);
  const int count = selected_count(op, frame);
  const int first = static_cast<int>(blockIdx.x) * kListThreads;
  const int index = first + static_cast<int>(threadIdx.x);
  const Directions* directions = op.directions[frame];

  int earlier = 0;
  for (int i = static_cast<int>(threadIdx.x); i < min(first, count); i += kListThreads) {
    earlier += directions[i].count;
  }
  earlier = Reduce(reduce_storage).Sum(earlier);  // Only the first thread gets it.

  const int own = index < count ? directions[index].count : 0;
  int end = 0;
  Scan(scan_storage).InclusiveSum(own + (threadIdx.x == 0 ? earlier : 0), end);
  if (index < count) {
    write_keypoints(op, frame, index, end - own);
  }
  if (index == op.max_keypoints - 1) {
    write_count(op, frame, end);
  }
}

__global__ void __launch_bounds__(kThreads) describe_kernel(OPERATION Sift op) {
  // The padding puts the sums that one bin of all cells reads in different banks.
  __shared__ float column_sums[kPatchesPerBlock][kCellBins][kCellsPerSide][kPatchSide + 1];
  const int frame = static_cast<int>(blockIdx.y);
  const int count = *op.count[frame];
  if (static_cast<int>(blockIdx.x) * kPatchesPerBlock >= count) {
    return;
  }
  const int patch = static_cast<int>(threadIdx.x) / kPatchSide;
  const int column = static_cast<int>(threadIdx.x) % kPatchSide;
  const int index = static_cast<int>(blockIdx.x) * kPatchesPerBlock + patch;
  const Keypoint keypoint = op.keypoints[frame][min(index, count - 1)];
  const Candidate candidate = op.selected[frame][keypoint.candidate];
  const Samples samples(op, frame, candidate, descriptor_patch(candidate, keypoint.angle));

  float sums[kCellsPerSide][kCellBins] = {};
#pragma unroll
  for (int row = 0; row < kGradientSide; ++row) {
    add_to_cell_rows(op.patch_weights, row, samples.gradient(row), sums);
  }
#pragma unroll
  for (int i = 0; i < kCellsPerSide * kCellBins; ++i) {
    column_sums[patch][i % kCellBins][i / kCellBins][column] = sums[i / kCellBins][i % kCellBins];
  }
  __syncwarp();

  // From here on, a thread is a cell.
  const int cell_row = column / kCellsPerSide;
  const int cell_column = column % kCellsPerSide;
  float weights[kCellReach];
#pragma unroll
  for (int i = 0; i < kCellReach; ++i) {
    weights[i] = op.patch_weights.cell[cell_column][i];
  }
  float bins[kCellBins];
#pragma unroll
  for (int bin = 0; bin < kCellBins; ++bin) {
    bins[bin] =
        cell_bin([&](int i) { return weights[i]; },
                 [&](int i) { return column_sums[patch][bin][cell_row][cell_column * kCellStep + i]; });
  }
  const float squares = sum_over_cells(sum_of_squares(bins));
  const float sum = sum_over_cells(clip_bins(bins, squares));

  std::uint64_t bytes = 0;
#pragma unroll
  for (int bin = 0; bin < kCellBins; ++bin) {
    bytes |= std::uint64_t{static_cast<unsigned>(root_sift(bins[bin], sum))} << (8 * bin);
  }
  if (index < count) {
    reinterpret_cast<std::uint64_t*>(op.descriptors[frame])[index * kCells + column] = bytes;
  }
}

cuda::Launch for_each_keypoint(const Sift& op, int frames, int per_block, int threads, cudaStream_t stream) {
  return {dim3(divide_up(op.max_keypoints, per_block), frames), dim3(threads), stream};
}

}  // namespace

void orient_on_gpu(const Sift& op, int frames, cudaStream_t stream) {
  for_each_keypoint(op, frames, kPatchesPerBlock, kThreads, stream)(orient_kernel, op);
  for_each_keypoint(op, frames, kListThreads, kListThreads, stream)(list_kernel, op);
}

void describe_on_gpu(const Sift& op, int frames, cudaStream_t stream) {
  for_each_keypoint(op, frames, kPatchesPerBlock, kThreads, stream)(describe_kernel, op);
}

}  // namespace skysift::sift
