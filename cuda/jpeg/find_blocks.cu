#include <cub/block/block_scan.cuh>

#include "cuda/jpeg/token_reader.cuh"
#include "cuda/kernels/launch.cuh"

namespace skysift::jpeg {
namespace {

constexpr int kSummingThreads = 1024;

__device__ Tally operator+(const Tally& a, const Tally& b) {
  return {a.blocks + b.blocks, {a.dc[0] + b.dc[0], a.dc[1] + b.dc[1], a.dc[2] + b.dc[2]}};
}

__device__ Tally operator-(const Tally& a, const Tally& b) {
  return {a.blocks - b.blocks, {a.dc[0] - b.dc[0], a.dc[1] - b.dc[1], a.dc[2] - b.dc[2]}};
}

/// Goes through the data token by token, and keeps the tally.
class Walker {
 public:
  __device__ Walker(const Job& job, const HuffmanTables& tables, Cursor cursor, Tally tally)
      : layout_(job.layout),
        tables_(tables),
        in_(job.data, cursor.position),
        block_(cursor.block),
        settled_(cursor.settled),
        tally_(tally) {}

  /// Calls `on_block(start)` after a block's first token. Returns whether the token was valid.
  template <class OnBlock>
  __device__ bool step(const OnBlock& on_block) {
    const int component = component_of_block();
    const std::uint32_t window = in_.window();
    const Token token = tables_[component][settled_ == 0 ? kDc : kAc].find(window);
    in_.skip(token);
    if (settled_ == 0) {
      on_block(BlockStart{in_.position(), add_to_dc(component, token.value(window))});
    }
    settled_ += token.step();
    const bool is_valid = token.fits(settled_);
    if (settled_ >= kBlockArea) {
      settled_ = 0;
      block_ = block_ + 1 == layout_.blocks_in_unit ? 0 : block_ + 1;
      ++tally_.blocks;
    }
    return is_valid;
  }

  [[nodiscard]] __device__ Cursor cursor() const {
    return {in_.position(), static_cast<std::uint16_t>(block_), static_cast<std::uint16_t>(settled_)};
  }
  [[nodiscard]] __device__ const Tally& tally() const { return tally_; }

 private:
  [[nodiscard]] __device__ int component_of_block() const {
    const auto& [luma, blue, red] = layout_.components;
    return block_ < static_cast<int>(luma.blocks.area()) ? 0 : block_ < red.first_block ? 1 : 2;
  }

  /// An index that is only known at run time would move the tally out of the registers.
  __device__ std::int16_t add_to_dc(int component, int difference) {
    std::uint32_t sum = 0;
#pragma unroll
    for (int index = 0; index < kMostComponents; ++index) {
      tally_.dc[index] += index == component ? difference : 0;
      sum = index == component ? tally_.dc[index] : sum;
    }
    return static_cast<std::int16_t>(sum);
  }

  const Layout& layout_;
  const HuffmanTables& tables_;
  TokenReader in_;
  int block_;
  int settled_;
  Tally tally_;
};

__global__ void __launch_bounds__(kPiecesInTeam) settle_pieces(OPERATION Job job, int launch) {
  __shared__ HuffmanTables tables;
  __shared__ Cursor exits[kPiecesInTeam + 1];  // The first is that of the team before.
  share_tables(*job.tables, tables);

  const int index = blockIdx.x * kPiecesInTeam + threadIdx.x;
  const bool has_piece = index < job.piece_count;
  // nvcc 13.0 leaves members unset that a designated initializer omits, if it is an operand of ?: .
  Piece piece{0, 0, 0, index};
  if (has_piece) {
    piece = job.pieces[index];
  }
  Passage passage{{piece.begin, 0, 0}, {0, 0, 0}, {0, {0, 0, 0}}};
  if (has_piece && launch > 0) {
    passage = job.passages[index];
  }
  if (threadIdx.x == 0) {
    const bool has_handover = launch > 0 && blockIdx.x > 0;
    exits[0] = has_handover ? job.handovers[(launch - 1) * gridDim.x + blockIdx.x - 1] : passage.entry;
  }

  bool is_stale = launch == 0;
  do {
    if (is_stale) {
      Walker walker(job, tables, passage.entry, {});
      while (walker.cursor().position < piece.end) {
        walker.step([](BlockStart /*start*/) {});
      }
      passage.exit = walker.cursor();
      passage.tally = walker.tally();
    }
    exits[threadIdx.x + 1] = passage.exit;
    __syncthreads();
    is_stale = piece.first_of_interval != index && !exits[threadIdx.x].is(passage.entry);
    passage.entry = is_stale ? exits[threadIdx.x] : passage.entry;
  } while (__syncthreads_or(is_stale) != 0);

  if (has_piece) {
    job.passages[index] = passage;
  }
  if (threadIdx.x == kPiecesInTeam - 1) {
    job.handovers[launch * gridDim.x + blockIdx.x] = passage.exit;
  }
}

__global__ void __launch_bounds__(kSummingThreads) sum_tallies(OPERATION Job job) {
  using Scan = cub::BlockScan<Tally, kSummingThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const int share = divide_up(job.piece_count, kSummingThreads);
  const int first = threadIdx.x * share;
  const int last = min(first + share, job.piece_count);
  Tally sum{};
  for (int index = first; index < last; ++index) {
    sum = sum + job.passages[index].tally;
  }
  Tally total{};
  Scan(storage).ExclusiveScan(sum, total, Tally{}, [](const Tally& a, const Tally& b) { return a + b; });
  for (int index = first; index < last; ++index) {
    job.totals[index] = total;
    total = total + job.passages[index].tally;
  }
}

/// It accepts only what leaves no question: valid tokens, which end in each interval's last byte.
__global__ void __launch_bounds__(kPiecesInTeam) note_block_starts(OPERATION Job job) {
  __shared__ HuffmanTables tables;
  share_tables(*job.tables, tables);
  const int index = blockIdx.x * kPiecesInTeam + threadIdx.x;
  if (index >= job.piece_count) {
    return;
  }
  const Layout& layout = job.layout;
  const Piece piece = job.pieces[index];
  const Cursor entry = job.passages[index].entry;
  const int first_unit = piece.interval * layout.units_in_interval;
  const std::uint32_t blocks =
      min(layout.units_in_interval, layout.unit_count() - first_unit) * layout.blocks_in_unit;
  BlockStart* starts = job.starts + first_unit * layout.blocks_in_unit;

  bool is_sound = piece.first_of_interval == index || entry.is(job.passages[index - 1].exit);
  Walker walker(job, tables, entry, job.totals[index] - job.totals[piece.first_of_interval]);
  while (walker.cursor().position < piece.end && walker.tally().blocks < blocks) {
    is_sound &= walker.step([&](BlockStart start) { starts[walker.tally().blocks] = start; });
  }
  if (index + 1 == job.piece_count || job.pieces[index + 1].interval != piece.interval) {
    const Cursor exit = walker.cursor();
    is_sound &= walker.tally().blocks == blocks && exit.settled == 0 && exit.position <= piece.end &&
                piece.end - exit.position < 8;
  }
  if (!is_sound) {
    *job.is_in_doubt = 1;
  }
}

}  // namespace

void find_blocks(const Job& job, cudaStream_t stream) {
  const cuda::Launch for_each_piece{dim3(divide_up(job.piece_count, kPiecesInTeam)), kPiecesInTeam, stream};
  for (int launch = 0; launch < kSettlingLaunches; ++launch) {
    for_each_piece(settle_pieces, job, launch);
  }
  cuda::Launch{1, kSummingThreads, stream}(sum_tallies, job);
  for_each_piece(note_block_starts, job);
}

}  // namespace skysift::jpeg
