#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <bit>
#include <climits>
#include <cstdint>

#include "cuda/kernels/chained_launch.cuh"
#include "cuda/kernels/occupancy.cuh"
#include "cuda/kernels/opaque.cuh"
#include "stages/common/lanes.h"
#include "stages/fields/invert.h"

// An atomic minimum for each pixel in global memory would move two and a half times the bytes of a copy.
// So a block settles a tile of the output in shared memory, from a guess at the window of the input that
// lands on it, and marks the vectors that it has dealt with. The others that land anywhere are strays. They
// are chained to their tiles, which are then done again. So a wrong guess costs time, but never changes the
// result.

namespace skysift::cuda {
namespace {

namespace cg = cooperative_groups;

constexpr int kTileWidth = InvertField::kTile.width;
constexpr int kTileHeight = InvertField::kTile.height;
constexpr int kTilePixels = kTileWidth * kTileHeight;
constexpr int kChains = InvertField::kChainsPerTile;
constexpr int kThreads = 256;
/// Few large blocks are done with a window while it is still in the cache.
constexpr int kTileThreads = 512;
constexpr int kTilesAtOnce = blocks_at_once(3, kTileThreads);
constexpr int kRedoBlocks = 64;  ///< For each frame.
constexpr int kWordBits = 32;
constexpr int kInFlight = 8;        ///< Reads of a thread.
constexpr int kWordsPerThread = 4;  ///< Of marks, in the search for strays.
constexpr int kWindowMargin = 1;
constexpr int kMaxWindowPixels = 8 * kTilePixels;

/// A pixel of the input, in a form that compares in the order of rows.
using Source = unsigned;
constexpr Source kNoSource = UINT_MAX;

__device__ Source source_at(int x, int y) {
  return y << 16 | x;
}

__device__ PixelPoint place_of(Source source) {
  return {static_cast<int>(source & 0xFFFF), static_cast<int>(source >> 16)};
}

__device__ FieldVector vector_at(const InvertField& op, int frame, PixelPoint place) {
  return op.in.pixels[frame][static_cast<unsigned>(place.y * op.in.pitch + place.x)];
}

struct alignas(16) SourceWindow {
  int left, top, width, height;
};

/// A stray's link in a chain.
struct alignas(8) Stray {
  Source next;
  int place_in_tile;
};

/// The scratch.
struct Workspace {
  Size tiles;
  View<unsigned> marks;           ///< A bit for each pixel of the input. A word covers a piece of a column.
  Strided<SourceWindow> windows;  ///< For each tile.
  View<Source> chains;            ///< A row for each tile, with the stray that begins each of its chains.
  View<Stray> strays;             ///< For each pixel of the input, and rubbish unless it is one.
  Strided<int> has_strays;        ///< For each tile.
  Strided<int> redo_count;
  Strided<int> redo_tiles;  ///< Those that have strays, in any order.

  [[nodiscard]] HOST_DEVICE int tile_count() const { return tiles.width * tiles.height; }
  [[nodiscard]] HOST_DEVICE int mark_words() const { return marks.size.width * marks.size.height; }
  [[nodiscard]] __device__ int tile_at(PixelPoint pixel) const {
    return pixel.y / kTileHeight * tiles.width + pixel.x / kTileWidth;
  }
  [[nodiscard]] __device__ PixelPoint corner_of(int tile) const {
    return {tile % tiles.width * kTileWidth, tile / tiles.width * kTileHeight};
  }
};

Workspace workspace_of(const InvertField& op) {
  const Size tiles{divide_up(op.out.size.width, kTileWidth), divide_up(op.out.size.height, kTileHeight)};
  const Size marks{op.in.size.width, divide_up(op.in.size.height, kWordBits)};
  const Size chains{kChains, tiles.width * tiles.height};
  BlockLayout layout;
  const auto take = [&]<class T>(std::size_t count, T /*like*/) {
    return op.scratch.at<T>(layout.add(count * sizeof(T)));
  };
  return {.tiles = tiles,
          .marks = {take(marks.area(), unsigned{}), marks, marks.width},
          .windows = take(tiles.area(), SourceWindow{}),
          .chains = {take(chains.area(), Source{}), chains, chains.width},
          .strays = {take(op.in.size.area(), Stray{}), op.in.size, op.in.size.width},
          .has_strays = take(tiles.area(), int{}),
          .redo_count = take(1, int{}),
          .redo_tiles = take(tiles.area(), int{})};
}

/// Improves `step`, which leads from `pixel` of the output back to its source. False if the field has no
/// hint.
__device__ bool trace_back(const InvertField& op, int frame, PixelPoint pixel, PixelPoint& step) {
  const FieldVector vector = vector_at(op, frame,
                                       {clamp_to(pixel.x + step.x, 0, op.in.size.width - 1),
                                        clamp_to(pixel.y + step.y, 0, op.in.size.height - 1)});
  const bool is_usable = Abs(vector.x) < 0x1p24F && Abs(vector.y) < 0x1p24F;
  if (is_usable) {
    step = op.out_origin - op.in_origin - PixelPoint{__float2int_rn(vector.x), __float2int_rn(vector.y)};
  }
  return is_usable;
}

/// A warp traces back a grid of pixels that spans a tile.
__device__ SourceWindow guess_window(const InvertField& op, int frame, PixelPoint corner) {
  const auto warp = cg::tiled_partition<kWarp>(cg::this_thread_block());
  const int lane = static_cast<int>(warp.thread_rank());
  const PixelPoint pixel =
      corner + PixelPoint{lane % 4 * (kTileWidth - 1) / 3, lane / 4 * (kTileHeight - 1) / 7};
  PixelPoint step = op.out_origin - op.in_origin;
  trace_back(op, frame, corner + PixelPoint{lane % 2 * kTileWidth, lane / 16 * kTileHeight}, step);
  PixelPoint low{INT_MAX / 2, INT_MAX / 2};
  PixelPoint high{INT_MIN / 2, INT_MIN / 2};
  // Where one thing hides another, the rounds go back and forth between the two.
  for (int round = 0; round < 2; ++round) {
    if (trace_back(op, frame, pixel, step)) {
      low = {min(low.x, step.x), min(low.y, step.y)};
      high = {max(high.x, step.x), max(high.y, step.y)};
    }
  }
  const auto least = [&](int value) { return cg::reduce(warp, value, cg::less<int>()) - kWindowMargin; };
  const auto most = [&](int value) { return cg::reduce(warp, value, cg::greater<int>()) + kWindowMargin; };
  const int left = max(corner.x + least(low.x), 0);
  const int top = max(corner.y + least(low.y), 0);
  const int right = min(corner.x + kTileWidth + most(high.x), op.in.size.width);
  const int bottom = min(corner.y + kTileHeight + most(high.y), op.in.size.height);
  const bool is_useful = left < right && top < bottom && op.in.size.height >= kInFlight &&
                         (right - left) * (bottom - top) <= kMaxWindowPixels;
  return is_useful ? SourceWindow{left, top, right - left, bottom - top} : SourceWindow{};
}

/// A tile of the output, with the first source so far for each of its pixels. The whole block makes every
/// call, with a barrier between them.
class Tile {
 public:
  /// After the pixels comes a place for each lane to leave what does not land here, which saves a branch.
  using Winners = Source[kTilePixels + kWarp];

  __device__ Tile(const InvertField& op, int frame, PixelPoint corner, Winners& winners)
      : op_(op), frame_(frame), corner_(corner), winners_(winners), vectors_(opaque(op.in.pixels[frame])) {}

  __device__ void clear() const {
#pragma unroll
    for (int index = 0; index < kTilePixels; index += kTileThreads) {
      winners_[index + threadIdx.x] = kNoSource;
    }
  }

  /// Lets the window's vectors claim their pixels. `note(x, top, bits)` hears of those of a piece of a column
  /// that land here or nowhere.
  template <class Note>
  __device__ void settle(SourceWindow window, const Note& note) const {
    const unsigned pieces = window.width * divide_up(window.height, kInFlight);
    for (unsigned piece = threadIdx.x; piece < pieces; piece += kTileThreads) {
      const unsigned x = window.left + piece % window.width;
      const unsigned top = min(window.top + piece / window.width * kInFlight, op_.in.size.height - kInFlight);
      FieldVector vectors[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        vectors[i] = read(x, top + i);
      }
      unsigned placed = 0;
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const PixelPoint end = op_.landing(vectors[i], x, top + i);
        const unsigned column = end.x - corner_.x;
        const unsigned row = end.y - corner_.y;
        const bool is_here = (column < kTileWidth) & (row < kTileHeight);
        atomicMin(winners_ + (is_here ? row * kTileWidth + column : kTilePixels + threadIdx.x % kWarp),
                  source_at(x, top) + source_at(0, i));
        placed |= is_here | (end.x == InvertField::kNowhere) ? 1 << i : 0;
      }
      note(x, top, placed);
    }
  }

  /// A thread reads for several pixels before it writes.
  template <bool kHasPrior>
  __device__ void write() const {
    constexpr int kRowStep = kTileThreads / kTileWidth;
    const View<FieldVector>& out = op_.out;
    const int x = corner_.x + static_cast<int>(threadIdx.x % kTileWidth);
    const int top = corner_.y + static_cast<int>(threadIdx.x / kTileWidth);
    const int rows = x < out.size.width ? out.size.height - top : 0;
    auto* column = opaque(reinterpret_cast<float2*>(out.row(top, frame_) + x));
    static_assert(kInFlight * kRowStep == kTileHeight);
    FieldVector values[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      values[i] = value_from<kHasPrior>(winners_[i * kTileThreads + threadIdx.x]);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (const int row = i * kRowStep; row < rows) {
        __stcs(column + static_cast<unsigned>(row * out.pitch), std::bit_cast<float2>(values[i]));
      }
    }
  }

 private:
  /// The input is read-only here: the first of the chained kernels has waited for it.
  [[nodiscard]] __device__ FieldVector read(unsigned x, unsigned y) const {
    return std::bit_cast<FieldVector>(
        __ldg(reinterpret_cast<const float2*>(vectors_) + (y * op_.in.pitch + x)));
  }

  template <bool kHasPrior>
  [[nodiscard]] __device__ FieldVector value_from(Source winner) const {
    const bool is_reached = winner != kNoSource;
    const PixelPoint place = place_of(is_reached ? winner : 0);
    const FieldVector vector = read(place.x, place.y);
    const int in_prior = kHasPrior ? op_.index_in_prior(vector, place.x, place.y) : InvertField::kNowhere;
    return choose(is_reached, InvertField::reversed(vector, op_.prior_at(in_prior, frame_)),
                  invalid_vector());
  }

  const InvertField& op_;
  int frame_;
  PixelPoint corner_;
  Source* winners_;
  const FieldVector* vectors_;
};

/// Guesses the windows, and clears the rest.
__global__ void prepare_tiles_kernel(OPERATION InvertField op, OPERATION Workspace work) {
  await_previous_kernel();
  const int frame = static_cast<int>(blockIdx.y);
  const int thread = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  // The marks are padded to four words.
  for (int words = thread; 4 * words < work.mark_words(); words += static_cast<int>(gridDim.x) * kThreads) {
    work.marks.pixels.at<uint4>(0)[frame][words] = {};
  }
  if (thread == 0) {
    *work.redo_count[frame] = 0;
  }
  if (const int tile = thread / kWarp; tile < work.tile_count()) {
    const SourceWindow window = guess_window(op, frame, work.corner_of(tile));
    if (thread % kWarp == 0) {
      work.windows[frame][tile] = window;
      work.has_strays[frame][tile] = 0;
    }
  }
}

template <bool kHasPrior>
__global__ void __launch_bounds__(kTileThreads, kTilesAtOnce)
    invert_tiles_kernel(OPERATION InvertField op, OPERATION Workspace work) {
  __shared__ Tile::Winners winners;
  await_previous_kernel();
  const int frame = static_cast<int>(blockIdx.y);
  const int index = static_cast<int>(blockIdx.x);
  const SourceWindow window = work.windows[frame][index];
  const Tile tile(op, frame, work.corner_of(index), winners);
  if (threadIdx.x < kChains) {
    work.chains.row(index, frame)[threadIdx.x] = kNoSource;
  }
  tile.clear();
  __syncthreads();
  unsigned* marks = work.marks.pixels[frame];
  tile.settle(window, [&](unsigned x, unsigned top, unsigned placed) {
    unsigned* word = marks + (top / kWordBits * work.marks.pitch + x);
    const std::uint64_t bits = std::uint64_t{placed} << (top % kWordBits);
    if (placed != 0) {
      atomicOr(word, static_cast<unsigned>(bits));
    }
    if (bits >> kWordBits != 0) {
      atomicOr(word + work.marks.pitch, static_cast<unsigned>(bits >> kWordBits));
    }
  });
  __syncthreads();
  tile.write<kHasPrior>();
}

/// Looks at the vectors of a piece of a column that have a bit in `unmarked`.
__device__ void chain_strays(const InvertField& op, const Workspace& work, int frame, PixelPoint top,
                             unsigned unmarked) {
  FieldVector vectors[kInFlight];
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    vectors[i] = vector_at(op, frame, {top.x, min(top.y + i, op.in.size.height - 1)});
  }
  bool has_any = false;
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    has_any |= (unmarked >> i & 1) & (op.landing(vectors[i], top.x, top.y + i).x != InvertField::kNowhere);
  }
  if (!has_any) {
    return;
  }
  int tiles[kInFlight];
  Stray strays[kInFlight];
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    const PixelPoint end = op.landing(vectors[i], top.x, top.y + i);
    const bool is_stray = (unmarked >> i & 1) != 0 && end.x != InvertField::kNowhere;
    tiles[i] = is_stray ? work.tile_at(end) : InvertField::kNowhere;
    if (is_stray) {
      // The source picks the chain, so that they are of one length even if all strays land on one pixel.
      Source* chain = work.chains.row(tiles[i], frame) + (top.x + 61 * (top.y + i)) % kChains;
      strays[i] = {atomicExch(chain, source_at(top.x, top.y + i)),
                   end.y % kTileHeight * kTileWidth + end.x % kTileWidth};
    }
  }
  int listed = InvertField::kNowhere;
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    if (tiles[i] != InvertField::kNowhere) {
      work.strays.row(top.y + i, frame)[top.x] = strays[i];
      if (strays[i].next == kNoSource && tiles[i] != listed) {
        listed = tiles[i];
        if (atomicExch(work.has_strays[frame] + listed, 1) == 0) {
          work.redo_tiles[frame][atomicAdd(work.redo_count[frame], 1)] = listed;
        }
      }
    }
  }
}

/// Unmarked vectors are few and lie together. So a block reads its words of marks, a warp's worth at a time,
/// from all over the frame, and then its warps share out the pieces that have any.
__global__ void __launch_bounds__(kThreads, blocks_at_once(4, kThreads))
    chain_strays_kernel(OPERATION InvertField op, OPERATION Workspace work) {
  constexpr int kWarps = kThreads / kWarp;
  constexpr int kPieces = kWordBits / kInFlight;
  __shared__ unsigned unmarked[kWarps * kWordsPerThread][kWarp];
  __shared__ unsigned pieces[kWarps * kWordsPerThread * kPieces];
  __shared__ unsigned piece_count;
  const int frame = static_cast<int>(blockIdx.y);
  const unsigned lane = threadIdx.x % kWarp;
  const unsigned warp = threadIdx.x / kWarp;
  const auto word_of = [&](unsigned group) { return (group * gridDim.x + blockIdx.x) * kWarp + lane; };
  const auto top_of = [&](unsigned word) {
    return PixelPoint{static_cast<int>(word % work.marks.pitch),
                      static_cast<int>(word / work.marks.pitch * kWordBits)};
  };
  if (threadIdx.x == 0) {
    piece_count = 0;
  }
  __syncthreads();
  await_previous_kernel();

  unsigned marks[kWordsPerThread];
#pragma unroll
  for (int i = 0; i < kWordsPerThread; ++i) {
    const unsigned word = word_of(i * kWarps + warp);
    marks[i] = word < work.mark_words() ? work.marks.pixels[frame][word] : UINT_MAX;
  }
#pragma unroll
  for (int i = 0; i < kWordsPerThread; ++i) {
    const unsigned group = i * kWarps + warp;
    const int rows_past =
        clamp_to(top_of(word_of(group)).y + kWordBits - op.in.size.height, 0, kWordBits - 1);
    const unsigned bits = ~marks[i] & UINT_MAX >> rows_past;
    unmarked[group][lane] = bits;
    const unsigned in_warp =
        cg::reduce(cg::tiled_partition<kWarp>(cg::this_thread_block()), bits, cg::bit_or<unsigned>());
    if (lane < kPieces && (in_warp >> lane * kInFlight) % (1 << kInFlight) != 0) {
      pieces[atomicAdd(&piece_count, 1)] = group * kPieces + lane;
    }
  }
  __syncthreads();

  for (unsigned turn = warp; turn < piece_count; turn += kWarps) {
    const unsigned group = pieces[turn] / kPieces;
    const int row = static_cast<int>(pieces[turn] % kPieces * kInFlight);
    if (const unsigned bits = (unmarked[group][lane] >> row) % (1 << kInFlight); bits != 0) {
      chain_strays(op, work, frame, top_of(word_of(group)) + PixelPoint{0, row}, bits);
    }
  }
}

template <bool kHasPrior>
__global__ void __launch_bounds__(kTileThreads, kTilesAtOnce)
    redo_tiles_kernel(OPERATION InvertField op, OPERATION Workspace work) {
  __shared__ Tile::Winners winners;
  await_previous_kernel();
  const int frame = static_cast<int>(blockIdx.x);
  const int count = *work.redo_count[frame];
  for (int turn = static_cast<int>(blockIdx.y); turn < count; turn += kRedoBlocks) {
    const int index = work.redo_tiles[frame][turn];
    const Tile tile(op, frame, work.corner_of(index), winners);
    const SourceWindow window = work.windows[frame][index];
    // The last threads have the least of the window to do.
    const int chain = kTileThreads - 1 - static_cast<int>(threadIdx.x);
    Source source = chain < kChains ? work.chains.row(index, frame)[chain] : kNoSource;
    tile.clear();
    __syncthreads();
    tile.settle(window, [](unsigned /*x*/, unsigned /*top*/, unsigned /*placed*/) {});
    while (source != kNoSource) {
      const PixelPoint place = place_of(source);
      const Stray stray = work.strays.row(place.y, frame)[place.x];
      atomicMin(winners + stray.place_in_tile, source);
      source = stray.next;
    }
    __syncthreads();
    tile.write<kHasPrior>();
    __syncthreads();
  }
}

template <bool kHasPrior>
void invert(const InvertField& op, int frames, cudaStream_t stream) {
  const Workspace work = workspace_of(op);
  const auto blocks = [&](int count, int threads = kThreads) {
    return Launch{dim3(count, frames), dim3(threads), stream};
  };
  launch_chained<prepare_tiles_kernel>(blocks(divide_up(work.tile_count(), kThreads / kWarp)), op, work);
  launch_chained<invert_tiles_kernel<kHasPrior>>(blocks(work.tile_count(), kTileThreads), op, work);
  launch_chained<chain_strays_kernel>(blocks(divide_up(work.mark_words(), kWordsPerThread * kThreads)), op,
                                      work);
  // In this order, the blocks that have work start first.
  launch_chained<redo_tiles_kernel<kHasPrior>>({dim3(frames, kRedoBlocks), kTileThreads, stream}, op, work);
}

}  // namespace

void run_on_gpu(const InvertField& op, int frames, cudaStream_t stream) {
  (op.has_prior() ? invert<true> : invert<false>)(op, frames, stream);
}

}  // namespace skysift::cuda
