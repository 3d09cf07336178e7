// A warp keeps a tile's rows in registers and passes columns through the tensor cores, eight at a time.
// A dot product may take its elements in any order, so both sides load plain 16-byte pieces.

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "cuda/kernels/chained_launch.cuh"
#include "stages/common/lanes.h"
#include "stages/match/match.h"

namespace skysift::cuda {
namespace {

using namespace match;

constexpr int kQuad = 4;                // Lanes that share a descriptor.
constexpr int kGroups = kWarp / kQuad;  // Descriptors that a warp loads at once.
constexpr int kRowsPerLane = kTileRows / kGroups;
constexpr int kTileColumns = 256;
constexpr int kSearchWarps = 4;
constexpr int kPrepareThreads = 256;
constexpr int kCollectThreads = 512;

/// A quarter of a descriptor.
struct Share {
  unsigned words[8];
};

__device__ Share load_share(const std::uint8_t* descriptor) {
  const auto* pieces = reinterpret_cast<const uint4*>(descriptor) + threadIdx.x % kQuad;
  const uint4 a = __ldg(pieces);
  const uint4 b = __ldg(pieces + kQuad);
  return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
}

/// The dot products of the lane's two rows with its two columns: upper left, upper right, lower left, lower
/// right.
__device__ int4 multiply(const Share& upper, const Share& lower, const Share& column) {
  int4 dots{};
#if __CUDA_ARCH__ >= 800
  UNROLL
  for (int i = 0; i < 8; i += 2) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+r"(dots.x), "+r"(dots.y), "+r"(dots.z), "+r"(dots.w)
        : "r"(upper.words[i]), "r"(lower.words[i]), "r"(upper.words[i + 1]), "r"(lower.words[i + 1]),
          "r"(column.words[i]), "r"(column.words[i + 1]));
  }
#else
  const auto add = [](unsigned row, unsigned column, int& left, int& right) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+r"(left), "+r"(right)
        : "r"(row), "r"(column));
  };
  UNROLL
  for (int i = 0; i < 8; ++i) {
    add(upper.words[i], column.words[i], dots.x, dots.y);
    add(lower.words[i], column.words[i], dots.z, dots.w);
  }
#endif
  return dots;
}

__global__ void __launch_bounds__(kPrepareThreads) prepare(OPERATION Match op) {
  await_previous_kernel();
  const int frame = static_cast<int>(blockIdx.y);
  const bool is_first = blockIdx.z == 0;
  const Side& side = is_first ? op.first : op.second;
  const int index = static_cast<int>(blockIdx.x * kPrepareThreads + threadIdx.x) / kQuad;
  const bool exists = index < side.count(frame);
  const Share share = exists ? load_share(side.descriptor(index, frame)) : Share{};
  unsigned norm = 0;
  for (const unsigned word : share.words) {
    norm = __dp4a(word, word, norm);
  }
  norm += __shfl_xor_sync(kAllLanes, norm, 1);
  norm += __shfl_xor_sync(kAllLanes, norm, 2);
  if (exists && threadIdx.x % kQuad == 0) {
    if (is_first) {
      op.reset_row(index, static_cast<int>(norm), frame);
    } else {
      op.reset_column(index, static_cast<int>(norm), frame);
    }
  }
}

/// The two least row keys so far.
struct BestTwo {
  int best = kNoKey;
  int next = kNoKey;

  /// `low` is at most `high`.
  __device__ void merge(int low, int high) {
    next = __vimin3_s32(next, high, max(best, low));
    best = min(best, low);
  }
};

/// Eight columns: the lane's share of one, and the start of the row keys of the two whose products it gets.
struct Columns {
  Share share;
  int starts[2];
};

/// A column's tag is its place among those that the lane gets products for.
__device__ Columns load_columns(const Side& side, int count, int left, int tag, int frame) {
  const int loaded = left + static_cast<int>(threadIdx.x) / kQuad;
  const int own = left + static_cast<int>(threadIdx.x) % kQuad * 2;
  Columns columns{loaded < count ? load_share(side.descriptor(loaded, frame)) : Share{}, {}};
  UNROLL
  for (int i = 0; i < 2; ++i) {
    columns.starts[i] = key_of(own + i < count ? side.norms[frame][own + i] : kPaddingNorm, tag + i);
  }
  return columns;
}

/// Of the lane's two columns, even groups get the least key of the first, and odd groups that of the second.
__device__ int least_of_column(const int (&keys)[2]) {
  const bool is_odd = (threadIdx.x & kQuad) != 0;
  int key = min(is_odd ? keys[1] : keys[0], __shfl_xor_sync(kAllLanes, is_odd ? keys[0] : keys[1], kQuad));
  key = min(key, __shfl_xor_sync(kAllLanes, key, 2 * kQuad));
  return min(key, __shfl_xor_sync(kAllLanes, key, 4 * kQuad));
}

/// Merges what the quad's lanes found for a row. A tag becomes the column's place in the tile.
__device__ BestTwo merge_quad(BestTwo two) {
  static_assert(kTileColumns <= 1 << kTagBits);
  const int tag = tag_in(two.best);
  two.best =
      key_of(distance_in(two.best), tag / 2 * kGroups + static_cast<int>(threadIdx.x) % kQuad * 2 + tag % 2);
  for (int step = 1; step < kQuad; step *= 2) {
    const int low = __shfl_xor_sync(kAllLanes, two.best, step);
    two.merge(low, __shfl_xor_sync(kAllLanes, two.next, step));
  }
  return two;
}

__global__ void __launch_bounds__(kWarp* kSearchWarps, 3) search(OPERATION Match op) {
  await_previous_kernel();
  const int frame = static_cast<int>(blockIdx.z);
  const int rows = op.first.count(frame);
  const int columns = op.second.count(frame);
  const int top = static_cast<int>(blockIdx.y * kSearchWarps + threadIdx.y) * kTileRows;
  const int first_column = static_cast<int>(blockIdx.x) * kTileColumns;
  if (top >= rows || first_column >= columns) {
    return;
  }
  const int group = static_cast<int>(threadIdx.x) / kQuad;
  const int place = static_cast<int>(threadIdx.x) % kQuad;

  // The last row is repeated to fill the tile. Its copies have higher tags, and so never win.
  Share shares[kRowsPerLane];
  int row_keys[kRowsPerLane];
  BestTwo found[kRowsPerLane];
  UNROLL
  for (int i = 0; i < kRowsPerLane; ++i) {
    const int row = min(top + i * kGroups + group, rows - 1);
    shares[i] = load_share(op.first.descriptor(row, frame));
    row_keys[i] = key_of(op.first.norms[frame][row], i * kGroups + group);
  }

  const int end = min(first_column + kTileColumns, columns);
  Columns coming = load_columns(op.second, end, first_column, 0, frame);
  for (int left = first_column, tag = 0; left < end; left += kGroups, tag += 2) {
    const Columns here = coming;
    coming = load_columns(op.second, end, left + kGroups, tag + 2, frame);
    int nearest[2] = {kNoKey, kNoKey};
    const auto take = [&](int i, int left_dot, int right_dot) {
      const int a = here.starts[0] - left_dot * key_of(2, 0);
      const int b = here.starts[1] - right_dot * key_of(2, 0);
      found[i].merge(min(a, b), max(a, b));
      nearest[0] = __viaddmin_s32(a, row_keys[i], nearest[0]);
      nearest[1] = __viaddmin_s32(b, row_keys[i], nearest[1]);
    };
    UNROLL
    for (int i = 0; i < kRowsPerLane; i += 2) {
      const int4 dots = multiply(shares[i], shares[i + 1], here.share);
      take(i, dots.x, dots.y);
      take(i + 1, dots.z, dots.w);
    }
    const int key = least_of_column(nearest);
    const int column = left + 2 * place + group;
    if (group < 2 && column < end) {
      op.offer_to_column(column, key - (tag + group), top, frame);
    }
  }

  // Each lane of a quad offers other rows, so that their atomic operations overlap.
  UNROLL
  for (int first = 0; first < kRowsPerLane; first += kQuad) {
    BestTwo two;
    int norm = 0;
    UNROLL
    for (int i = 0; i < kQuad; ++i) {
      const BestTwo merged = merge_quad(found[first + i]);
      if (i == place) {
        two = merged;
        norm = distance_in(row_keys[first + i]);
      }
    }
    const int row = top + (first + place) * kGroups + group;
    if (row < rows) {
      op.offer_to_row(row, neighbour(distance_in(two.best) + norm, first_column + tag_in(two.best)),
                      distance_in(two.next) + norm, frame);
    }
  }
}

/// A block lists the matches of kCollectThreads rows. It counts those of the rows before again, which is
/// little beside the search, and spares the blocks from waiting for each other.
__global__ void __launch_bounds__(kCollectThreads) collect(OPERATION Match op) {
  using Reduce = cub::BlockReduce<int, kCollectThreads>;
  using Scan = cub::BlockScan<int, kCollectThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Reduce::TempStorage reduce_storage;
  __shared__ Scan::TempStorage scan_storage;
  await_previous_kernel();
  const int frame = static_cast<int>(blockIdx.y);
  const int rows = op.first.count(frame);
  const int top = static_cast<int>(blockIdx.x) * kCollectThreads;
  const int row = top + static_cast<int>(threadIdx.x);
  if (top > 0 && top >= rows) {
    return;
  }
  int earlier = 0;
  for (int other = static_cast<int>(threadIdx.x); other < top; other += kCollectThreads) {
    earlier += op.is_matched(other, frame) ? 1 : 0;
  }
  const int own = row < rows && op.is_matched(row, frame) ? 1 : 0;
  earlier = Reduce(reduce_storage).Sum(earlier);  // Only the first thread gets it.
  int end = 0;
  Scan(scan_storage).InclusiveSum(own + (threadIdx.x == 0 ? earlier : 0), end);
  if (own != 0) {
    op.write_match(end - 1, row, frame);
  }
  if (row == max(rows - 1, 0)) {
    op.write_length(end, frame);
  }
}

}  // namespace

void run_on_gpu(const Match& op, int frames, cudaStream_t stream) {
  const int longest = std::max(op.first.capacity, op.second.capacity);
  launch_chained<prepare>(
      {dim3(divide_up(longest * kQuad, kPrepareThreads), frames, 2), kPrepareThreads, stream}, op);
  const Size table{op.second.capacity, op.first.capacity};
  const Size tile{kTileColumns, kTileRows * kSearchWarps};
  launch_chained<search>({tiles(table, tile, frames), dim3(kWarp, kSearchWarps), stream}, op);
  launch_chained<collect>(
      {dim3(divide_up(op.first.capacity, kCollectThreads), frames), kCollectThreads, stream}, op);
}

}  // namespace skysift::cuda
