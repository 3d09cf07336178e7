// A counting sort on the leading bits of the scores finds the bins that hold the best candidates. Comparing
// whole keys within each bin then gives every one of them its exact rank.

#include <cooperative_groups.h>

#include <cub/block/block_scan.cuh>

#include "cuda/kernels/sift/steps.cuh"
#include "stages/sift/select.h"

namespace skysift::sift {
namespace {

constexpr int kThreads = 256;
constexpr int kBlocksPerFrame = 64;
constexpr int kBinsPerThread = kScoreBins / kThreads;

/// 64 bins for each doubling of the score, from 2^12 down. The best come first.
__device__ int bin_of(std::uint64_t key) {
  constexpr int kBinBits = 6;
  constexpr int kTop = (127 + 12) << kBinBits;
  return clamp_to(kTop - static_cast<int>(key >> (32 + 23 - kBinBits)), 0, kScoreBins - 1);
}

/// Calls `work(i)` for the thread's share of 0..count - 1.
template <class Work>
__device__ void for_each_index(int count, const Work& work) {
  for (int i = static_cast<int>(blockIdx.x * kThreads + threadIdx.x); i < count;
       i += kBlocksPerFrame * kThreads) {
    work(i);
  }
}

/// Adds 1 to a bin's counter, and returns what it was. Lanes with one bin add together, since a regular
/// pattern would make all wait for one counter.
__device__ int count_in(int* counters, int bin) {
  const auto alike = cooperative_groups::labeled_partition(cooperative_groups::coalesced_threads(), bin);
  const int first = alike.thread_rank() == 0 ? atomicAdd(counters + bin, static_cast<int>(alike.size())) : 0;
  return alike.shfl(first, 0) + static_cast<int>(alike.thread_rank());
}

__global__ void __launch_bounds__(kThreads) tally_regions(OPERATION Sift op) {
  __shared__ unsigned long long regions[kRegions * kRegions];
  const int frame = static_cast<int>(blockIdx.y);
  const bool has_region = threadIdx.x < kRegions * kRegions;
  if (has_region) {
    regions[threadIdx.x] = 0;
  }
  __syncthreads();
  for_each_index(candidate_count(op, frame), [&](int i) {
    const Candidate candidate = op.candidates[frame][i];
    atomicAdd(&regions[region_of(op, candidate)], region_vote(candidate));
  });
  __syncthreads();
  if (has_region && regions[threadIdx.x] != 0) {
    atomicAdd(&op.tally[frame]->regions[threadIdx.x], regions[threadIdx.x]);
  }
}

__global__ void __launch_bounds__(kThreads) score_candidates(OPERATION Sift op) {
  const int frame = static_cast<int>(blockIdx.y);
  Tally& tally = *op.tally[frame];
  for_each_index(candidate_count(op, frame), [&](int i) {
    Candidate candidate = op.candidates[frame][i];
    candidate.score = score_of(op, tally, candidate);
    op.candidates[frame][i].score = candidate.score;
    count_in(tally.bin_counts, bin_of(rank_key(candidate)));
  });
}

/// Every block works out where the bins start, which is cheaper than another launch.
__global__ void __launch_bounds__(kThreads) fill_bins(OPERATION Sift op) {
  using Scan = cub::BlockScan<int, kThreads>;
  __shared__ Scan::TempStorage scan_storage;
  __shared__ int starts[kScoreBins];
  const int frame = static_cast<int>(blockIdx.y);
  Tally& tally = *op.tally[frame];

  const int first_bin = static_cast<int>(threadIdx.x) * kBinsPerThread;
  int counts[kBinsPerThread];
  for (int i = 0; i < kBinsPerThread; ++i) {
    counts[i] = tally.bin_counts[first_bin + i];
  }
  Scan(scan_storage).ExclusiveSum(counts, counts);
  for (int i = 0; i < kBinsPerThread; ++i) {
    starts[first_bin + i] = counts[i];
    if (blockIdx.x == 0) {
      tally.bin_starts[first_bin + i] = counts[i];
    }
  }
  __syncthreads();

  for_each_index(candidate_count(op, frame), [&](int i) {
    const std::uint64_t key = rank_key(op.candidates[frame][i]);
    const int bin = bin_of(key);
    if (starts[bin] < op.max_keypoints) {
      op.ranked[frame][starts[bin] + count_in(tally.bin_fills, bin)] = {key, i};
    }
  });
}

constexpr int kTrimThreads = 1024;

/// The least of the `wanted` largest keys, by narrowing down its range. The whole block calls it.
__device__ std::uint64_t least_wanted_key(const Ranked* entries, int count, int wanted) {
  constexpr int kDigitBits = 10;
  static_assert(1 << kDigitBits == kTrimThreads);
  using Scan = cub::BlockScan<int, kTrimThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scan_storage;
  __shared__ int counts[kTrimThreads];
  __shared__ int2 found;  // A digit, and how many of its keys are wanted.
  const int own = static_cast<int>(threadIdx.x);
  std::uint64_t highest = ~0ULL;
  for (int shift = 63 / kDigitBits * kDigitBits; shift >= 0; shift -= kDigitBits) {
    counts[own] = 0;
    __syncthreads();
#pragma unroll 8
    for (int i = own; i < count; i += kTrimThreads) {
      const std::uint64_t key = entries[i].key;
      const std::uint64_t digit = (highest - key) >> shift;
      if (key <= highest && digit < kTrimThreads) {
        atomicAdd(&counts[digit], 1);
      }
    }
    __syncthreads();
    int before = 0;
    Scan(scan_storage).ExclusiveSum(counts[own], before);
    if (before < wanted && wanted <= before + counts[own]) {
      found = {own, wanted - before};
    }
    __syncthreads();
    highest -= static_cast<std::uint64_t>(found.x) << shift;
    wanted = found.y;
  }
  return highest;
}

/// A regular pattern puts nearly all candidates into one bin, where comparing each with each would take long.
/// So if the last bin is crowded, this keeps only those that it has room for.
__global__ void __launch_bounds__(kTrimThreads) trim_last_bin(OPERATION Sift op) {
  constexpr int kCrowded = 2048;
  constexpr int kAtOnce = 8;
  __shared__ int kept;
  const int frame = static_cast<int>(blockIdx.x);
  Tally& tally = *op.tally[frame];
  if (candidate_count(op, frame) <= op.max_keypoints) {
    return;
  }
  const int bin = bin_of(op.ranked[frame][op.max_keypoints - 1].key);
  const int count = tally.bin_counts[bin];
  if (count < kCrowded) {
    return;
  }
  if (threadIdx.x == 0) {
    kept = 0;
  }
  Ranked* const entries = op.ranked[frame] + tally.bin_starts[bin];
  const int wanted = op.max_keypoints - tally.bin_starts[bin];
  const std::uint64_t least = least_wanted_key(entries, count, wanted);
  for (int first = 0; first < count; first += kAtOnce * kTrimThreads) {
    Ranked read[kAtOnce];
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const int index = first + i * kTrimThreads + static_cast<int>(threadIdx.x);
      read[i] = index < count ? entries[index] : Ranked{0, 0};
    }
    __syncthreads();  // Entries only move to places that have been read.
#pragma unroll
    for (const Ranked& entry : read) {
      if (entry.key >= least) {
        entries[atomicAdd(&kept, 1)] = entry;
      }
    }
  }
  if (threadIdx.x == 0) {
    tally.bin_counts[bin] = wanted;
  }
}

__global__ void __launch_bounds__(kThreads) rank_in_bins(OPERATION Sift op) {
  const int frame = static_cast<int>(blockIdx.y);
  const Tally& tally = *op.tally[frame];
  const Ranked* ranked = op.ranked[frame];
  const int wanted = selected_count(op, frame);
  if (wanted == 0) {
    return;
  }
  const int last_bin = bin_of(ranked[wanted - 1].key);
  constexpr int kSharers = 4;  // Neighbouring lanes that take one entry.
  for_each_index(kSharers * (tally.bin_starts[last_bin] + tally.bin_counts[last_bin]), [&](int i) {
    const Ranked mine = ranked[i / kSharers];
    const int bin = bin_of(mine.key);
    const int start = tally.bin_starts[bin];
    const int end = start + tally.bin_counts[bin];
    int better = 0;
#pragma unroll 16
    for (int other = start + i % kSharers; other < end; other += kSharers) {
      better += ranked[other].key > mine.key ? 1 : 0;
    }
    const unsigned sharers = ((1U << kSharers) - 1) << i % cuda::kWarp / kSharers * kSharers;
    for (int distance = 1; distance < kSharers; distance *= 2) {
      better += __shfl_xor_sync(sharers, better, distance);
    }
    if (i % kSharers == 0 && start + better < wanted) {
      op.selected[frame][start + better] = op.candidates[frame][mine.candidate];
    }
  });
}

}  // namespace

void select_on_gpu(const Sift& op, int frames, cudaStream_t stream) {
  const cuda::Launch launch{dim3(kBlocksPerFrame, frames), kThreads, stream};
  launch(tally_regions, op);
  launch(score_candidates, op);
  launch(fill_bins, op);
  cuda::Launch{dim3(frames), kTrimThreads, stream}(trim_last_bin, op);
  launch(rank_in_bins, op);
}

}  // namespace skysift::sift
