// The paths add their shares of the costs to two volumes of bytes, one for each Sweep. One warp alone leaves
// its scheduler idle half of the time, so each kernel runs several paths at once.

#include <algorithm>
#include <array>

#include "cuda/kernels/card.cuh"
#include "cuda/kernels/occupancy.cuh"
#include "cuda/kernels/stereo/steps.cuh"
#include "cuda/kernels/stereo/sums.cuh"

namespace skysift::stereo {
namespace {

template <int kPairs>
using Lines = std::array<Line<kPairs>, kGroup>;

static_assert(2 * kWarp * sizeof(Lines<1>) <= kGroup * GpuSums::kHalfwayBytes * kDepth<1>);

/// The rows that a walk along columns takes before it meets the opposite one.
__device__ int rows_to_halfway(int height, Sweep sweep) {
  return (height + sweep) / 2;
}

/// One warp's walk, on one path.
template <int kPairs, int kGroups = 1>
class Walker {
 public:
  using Sums = LaneSums<kPairs>;
  using Slot = Codes<kPairs, kGroups>;

  __device__ Walker(const Job& job, Path path, int walk)
      : layout{job.out.size, kDepth<kPairs>},
        cursor(layout, path, walk, Slot::kPixels),
        fetch(job, frame(), path.sweep),
        axis_(path.axis),
        forced_(forced_bits<kPairs>(job.settings.disparities)),
        p1_(job.settings.p1 * kBothHalves),
        minus_one_(__shfl_sync(kAllLanes, ~threadIdx.x, 0) | threadIdx.x),
        sums_(kept(reinterpret_cast<Sums::Packed*>(volume(job, path.sweep)) + threadIdx.x)) {}

  static __device__ int frame() { return static_cast<int>(blockIdx.y); }

  /// The place of pixel (0, 0) in a volume.
  [[nodiscard]] __device__ std::uint8_t* volume(const Job& job, Sweep sweep) const {
    return job.sums[frame()] + sweep * layout.volume_bytes() + GpuSums::kPadding * kDepth<kPairs>;
  }
  [[nodiscard]] __device__ std::ptrdiff_t pixel_in_volume(const Cursor& at) const {
    return at.y * layout.pitch() + at.x;
  }
  [[nodiscard]] __device__ Sums::Packed* sums(int pixel) const {
    return sums_ + (pixel_in_volume(cursor) + pixel) * kWarp;
  }

  [[nodiscard]] __device__ GroupCosts<kPairs> costs(const Slot& codes, int group = 0) const {
    return {codes, group, forced_, axis_};
  }

  __device__ Words<kPairs> advance(Line<kPairs>& line, const GroupCosts<kPairs>& group, int pixel) const {
    return line.advance(group.costs[pixel], p1_, group.jumps[pixel], minus_one_);
  }

  /// Where a walk along columns leaves its lines between its two halves.
  [[nodiscard]] __device__ Lines<kPairs>& halfway(const Job& job, Sweep sweep, int group = 0) const {
    auto* const all = reinterpret_cast<Lines<kPairs>*>(job.sums[frame()] + 2 * layout.volume_bytes());
    return all[(2 * (cursor.x / kGroup + group) + sweep) * kWarp + threadIdx.x];
  }

  const GpuSums layout;
  Cursor cursor;
  const CodeFetcher<kPairs, kGroups> fetch;

 private:
  Axis axis_;
  Words<2 * kPairs> forced_;
  std::uint32_t p1_;
  std::uint32_t minus_one_;  ///< Made so that the compiler cannot tell. See Line::advance.
  Sums::Packed* sums_;
};

/// The paths along rows come first, and overwrite the volumes. A block takes both ways along a row, since a
/// multiprocessor holds more warps than blocks.
template <int kPairs>
__global__ void __launch_bounds__(2 * kWarp, cuda::blocks_at_once(kPairs < 4 ? 18 : 12, 2 * kWarp))
    store_rows(OPERATION Job job) {
  using Slot = Codes<kPairs, kMostGroups>;
  __shared__ Slot rings[2][3];
  const auto sweep = static_cast<Sweep>(threadIdx.y);
  Walker<kPairs, kMostGroups> walker(job, {kAlongRow, sweep}, static_cast<int>(blockIdx.x));
  Line<kPairs> line;
  const auto walk = [&](bool is_forward) {
    const int steps = walker.layout.padded_width() / Slot::kPixels;
    walk_with(rings[sweep], walker.cursor, steps, walker.fetch, [&](int /*step*/, const Slot& codes) {
#pragma unroll
      for (int turn = 0; turn < kMostGroups; ++turn) {
        const int group = is_forward ? turn : kMostGroups - 1 - turn;
        const GroupCosts<kPairs> costs = walker.costs(codes, group);
#pragma unroll
        for (int i = 0; i < kGroup; ++i) {
          const int pixel = is_forward ? i : kGroup - 1 - i;
          *walker.sums(group * kGroup + pixel) = LaneSums<kPairs>::pack(walker.advance(line, costs, pixel));
        }
      }
    });
  };
  if (sweep == kForward) {
    walk(true);
  } else {
    walk(false);
  }
}

/// So many warps keep a multiprocessor busy. Of more, some fall behind unless they wait for each other.
constexpr int kBusyWarps = 12;
constexpr unsigned kPacedRows = 16;

template <int kPairs, int kGroups>
using SweepRing = Codes<kPairs, kGroups>[kPairs < 4 && kGroups == 1 ? 4 : 2];

/// The first half of a sweep's columns, and with two more layers of threads its diagonals. With one block on
/// each multiprocessor all walks keep pace, so a row of the volume stays in the L2 cache for all of them.
template <int kPairs, int kGroups, int kMostWalks>
__global__ void __launch_bounds__(kWarp* kMostWalks * 3, 1)
    add_sweep(OPERATION Job job, Sweep first, bool is_paced) {
  using Sums = LaneSums<kPairs>;
  using Slot = Codes<kPairs, kGroups>;
  extern __shared__ uint4 shared[];
  auto& ring = reinterpret_cast<SweepRing<kPairs, kGroups>*>(shared)[threadIdx.z * blockDim.y + threadIdx.y];
  const Path path{static_cast<Axis>(kAlongColumn + threadIdx.z), static_cast<Sweep>(first + blockIdx.z)};
  const int walk = static_cast<int>(blockIdx.x * blockDim.y + threadIdx.y);
  Walker<kPairs, kGroups> walker(job, path, walk);
  if (walk >= Cursor::walks(walker.layout, path.axis, Slot::kPixels)) {
    return;
  }
  const int height = walker.layout.size.height;
  const int rows = path.axis == kAlongColumn ? rows_to_halfway(height, path.sweep) : height;
  // Sums that miss the cache hold up those behind them, so one of the paths asks for the volume early.
  const bool prefetches = threadIdx.z == blockDim.z - 1;
  const std::uint8_t* const volume =
      kept(walker.volume(job, path.sweep) + threadIdx.x * (Slot::kPixels * kDepth<kPairs> / kWarp));
  const auto fetch = [&](const Cursor& ahead, Slot& codes) {
    walker.fetch(ahead, codes);
    if (prefetches) {
      asm volatile("prefetch.global.L2 [%0];"
                   :
                   : "l"(volume + walker.pixel_in_volume(ahead) * kDepth<kPairs>));
    }
  };
  Lines<kPairs> lines[kGroups];
  walk_with(ring, walker.cursor, rows, fetch, [&](int step, const Slot& codes) {
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      const GroupCosts<kPairs> costs = walker.costs(codes, group);
#pragma unroll
      for (int pixel = 0; pixel < kGroup; ++pixel) {
        Sums::add(walker.sums(group * kGroup + pixel),
                  Sums::pack(walker.advance(lines[group][pixel], costs, pixel)));
      }
    }
    if (is_paced && step % kPacedRows == kPacedRows - 1) {
      __syncthreads();  // Only for the pace. Warps that have ended are not waited for.
    }
  });
  if (path.axis == kAlongColumn) {
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      walker.halfway(job, path.sweep, group) = lines[group];
    }
  }
}

/// Keeps the candidates that only fill up the warp from being rivals.
template <int kPairs>
__device__ Words<kPairs> unused_costs(const Settings& settings) {
  const int cost = settings.paths * (kUnusedCost - kCodeBits);
  Words<kPairs> costs;
#pragma unroll
  for (int r = 0; r < kPairs; ++r) {
    const int low = 2 * kPairs * static_cast<int>(threadIdx.x) + r;
    costs.at[r] = kept((low < settings.disparities ? 0 : cost) +
                       (low + kPairs < settings.disparities ? 0 : cost << 16));
  }
  return costs;
}

template <int kPairs>
__device__ void pick_winner(const Job& job, Totals<kPairs>& totals, int x, int y, int frame) {
  const Winner winner = totals.take_winner(job.settings.paths * kCostFloor);
  const bool has_rival = totals.least() - job.settings.paths * kCostFloor <= winner.rival_limit(job.settings);
  job.winners.row(y, frame)[x] = has_rival ? kInvalid : winner.level(job.settings);
  atomicMin(job.claims.row(y, frame) + x + winner.index, winner.claim());
}

/// In its second half, a walk along columns is the last path at its pixels, and picks their winners.
template <int kPairs>
__global__ void __launch_bounds__(kWarp, 1) finish_columns(OPERATION Job job) {
  using Sums = LaneSums<kPairs>;
  struct Slot : Codes<kPairs, 1> {
    Sums::Packed sums[2][kGroup][kWarp];
  };
  constexpr unsigned kStepsPerSearch = kPairs < 4 ? 8 : 4;
  __shared__ Slot ring[kPairs == 1 ? 4 : 3];  // With more, not all warps of a 4K view would run at once.
  __shared__ Totals<kPairs> totals[kStepsPerSearch * kGroup];

  const auto sweep = static_cast<Sweep>(blockIdx.z);
  const int lane = static_cast<int>(threadIdx.x);
  const Size size = job.out.size;
  Walker<kPairs> walker(job, {kAlongColumn, sweep}, static_cast<int>(blockIdx.x));
  Lines<kPairs> lines = walker.halfway(job, sweep);
  const int rows_after = size.height - rows_to_halfway(size.height, sweep);
  walker.cursor.y += walker.cursor.step_y * (size.height - rows_after);

  const uint4* const volumes[] = {kept(reinterpret_cast<const uint4*>(walker.volume(job, kForward)) + lane),
                                  kept(reinterpret_cast<const uint4*>(walker.volume(job, kBackward)) + lane)};
  const auto fetch = [&](const Cursor& ahead, Slot& slot) {
    walker.fetch(ahead, slot);
    constexpr int kPiecesOfPixel = kDepth<kPairs> / sizeof(uint4);
    const std::ptrdiff_t offset = walker.pixel_in_volume(ahead) * kPiecesOfPixel;
#pragma unroll
    for (int piece = 0; piece < kGroup * kPiecesOfPixel; piece += kWarp) {
      if (kPairs > 1 || lane < kGroup * kPiecesOfPixel) {
#pragma unroll
        for (int volume = 0; volume < 2; ++volume) {
          __pipeline_memcpy_async(reinterpret_cast<uint4*>(slot.sums[volume]) + piece + lane,
                                  volumes[volume] + offset + piece, sizeof(uint4));
        }
      }
    }
  };
  const Words<kPairs> unused = unused_costs<kPairs>(job.settings);
  walk_with(ring, walker.cursor, rows_after, fetch, [&](int step, const Slot& slot) {
    const GroupCosts<kPairs> group = walker.costs(slot);
    Words<kPairs> total[kGroup];
#pragma unroll
    for (int pixel = 0; pixel < kGroup; ++pixel) {
      total[pixel] = walker.advance(lines[pixel], group, pixel);
#pragma unroll
      for (int r = 0; r < kPairs; ++r) {
        total[pixel].at[r] += job.settings.paths * group.costs[pixel].at[r] + unused.at[r] +
                              Sums::unpack(slot.sums[0][pixel][lane], r) +
                              Sums::unpack(slot.sums[1][pixel][lane], r);
      }
    }
    const int gathered = step % kStepsPerSearch;
#pragma unroll
    for (int pixel = 0; pixel < kGroup; ++pixel) {
      totals[gathered * kGroup + pixel].lanes[lane] = total[pixel];
    }
    if (gathered == kStepsPerSearch - 1 || step == rows_after - 1) {
      __syncwarp();
      const int x = walker.cursor.x + lane % kGroup;
      const int steps_ago = gathered - lane / kGroup;
      if (steps_ago >= 0 && x < size.width) {
        pick_winner(job, totals[lane], x, walker.cursor.y - steps_ago * walker.cursor.step_y, walker.frame());
      }
    }
  });
}

/// Unless `must`, it does nothing and returns false if the card cannot run all walks at once in this shape.
template <int kPairs, int kGroups, int kMostWalks>
bool try_sweeps(const Job& job, int frames, cudaStream_t stream, bool must = false) {
  constexpr int kMostBytes = 3 * kMostWalks * sizeof(SweepRing<kPairs, kGroups>);
  const int walks = Cursor::walks({job.out.size, job.depth}, kDownRight, kGroups * kGroup);
  const int wanted = divide_up(walks, std::max(cuda::multiprocessors() / frames, 1));
  if (!must && (wanted > kMostWalks || kMostBytes > cuda::most_shared_bytes())) {
    return false;
  }
  const auto kernel = add_sweep<kPairs, kGroups, kMostWalks>;
  cuda::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kMostBytes),
              "reserving shared memory");
  const int paths = job.settings.paths == 8 ? 3 : 1;
  const int in_block = std::min(wanted, kMostWalks);
  const int warps = in_block * paths;
  // The sweeps compete for the cache, so they run together only if one would leave the schedulers short of
  // warps.
  const int at_once = warps < kBusyWarps ? 2 : 1;
  const bool is_paced = paths > 1 && warps * at_once > kBusyWarps;
  const cuda::Launch launch{dim3(divide_up(walks, in_block), frames, at_once), dim3(kWarp, in_block, paths),
                            stream, warps * sizeof(SweepRing<kPairs, kGroups>)};
  launch(kernel, job, kForward, is_paced);
  if (at_once == 1) {
    launch(kernel, job, kBackward, is_paced);
  }
  return true;
}

/// Wider views get more warps with fewer registers, and then wider walks. 256 candidates leave room for
/// neither.
template <int kPairs>
void add_sweeps(const Job& job, int frames, cudaStream_t stream) {
  constexpr int kWalks = 8;
  constexpr int kCrowdedWalks = 10;
  constexpr int kGroups = kPairs < 4 ? kMostGroups : 1;
  static_assert(3 * kWalks * sizeof(SweepRing<kPairs, kGroups>) <= cuda::kTuringSharedBytes);
  if constexpr (kGroups > 1) {
    if (try_sweeps<kPairs, 1, kWalks>(job, frames, stream) ||
        try_sweeps<kPairs, 1, kCrowdedWalks>(job, frames, stream)) {
      return;
    }
  }
  try_sweeps<kPairs, kGroups, kWalks>(job, frames, stream, /*must=*/true);
}

template <int kPairs>
void find_winners(const Job& job, int frames, cudaStream_t stream) {
  const GpuSums layout{job.out.size, job.depth};
  cuda::Launch{dim3(layout.size.height, frames), dim3(kWarp, 2), stream}(store_rows<kPairs>, job);
  add_sweeps<kPairs>(job, frames, stream);
  const dim3 columns(Cursor::walks(layout, kAlongColumn, kGroup), frames, 2);
  cuda::Launch{columns, kWarp, stream}(finish_columns<kPairs>, job);
}

}  // namespace

void find_winners_on_gpu(const Job& job, int frames, cudaStream_t stream) {
  const auto find = job.depth == kDepth<1>   ? find_winners<1>
                    : job.depth == kDepth<2> ? find_winners<2>
                                             : find_winners<4>;
  find(job, frames, stream);
}

}  // namespace skysift::stereo
