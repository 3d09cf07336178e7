#include <algorithm>

#include "cuda/kernels/card.cuh"
#include "cuda/kernels/invert/strays.cuh"
#include "cuda/kernels/read_ahead.cuh"

// An atomic minimum for each pixel in global memory would move two and a half times the bytes of a copy.
// So a block settles a tile of the output in shared memory, from a guess at the window of the input that
// lands on it, and marks the vectors that it has dealt with. The others that land anywhere are strays. They
// are chained to their tiles, which are then done again. So a wrong guess costs time, but never changes the
// result.

namespace skysift::cuda {
namespace inversion {
namespace {

/// More blocks would push each other's windows out of the cache before they are done with them.
constexpr int kTilesAtOnce = 2;
/// A prior takes up cache, too.
template <bool kHasPrior>
constexpr std::size_t kBytesAhead = kHasPrior ? 1'000'000 : 4'000'000;
/// Reading ahead is of use only to windows that lie about where their tiles do.
constexpr std::size_t kNearBytes = 4'000'000;

__global__ void clear_marks_kernel(OPERATION Workspace work) {
  await_previous_kernel();
  const int frame = static_cast<int>(blockIdx.y);
  const int thread = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  // The marks are padded to four words.
  for (int words = thread; 4 * words < work.mark_words(); words += static_cast<int>(gridDim.x * blockDim.x)) {
    work.marks.pixels.at<uint4>(0)[frame][words] = {};
  }
  if (thread == 0) {
    *work.redo_count[frame] = 0;
  }
}

template <bool kHasPrior>
__global__ void __launch_bounds__(kTileThreads, kTilesAtOnce)
    invert_tiles_kernel(OPERATION InvertField op, OPERATION Workspace work, OPERATION ReadAhead ahead) {
  __shared__ Tile::Winners winners;
  __shared__ Window guessed;
  const int frame = static_cast<int>(blockIdx.z);
  const int index = static_cast<int>(blockIdx.y * gridDim.x + blockIdx.x);
  const PixelPoint corner{static_cast<int>(blockIdx.x) * kTileWidth,
                          static_cast<int>(blockIdx.y) * kTileHeight};
  const Tile tile(op, frame, corner, winners);
  // This starts once the kernel before has waited for the input, so only the marks have to be waited for.
  ahead.ask_if_first(frame, index);
  if (threadIdx.x < kWarp) {
    const Window window =
        op.in.size.height < Tile::kPieceRows ? Window{} : WindowGuess(op, frame, corner).window();
    if (threadIdx.x == 0) {
      guessed = window;
      work.windows[frame][index] = window;
      work.has_strays[frame][index] = 0;
    }
  }
  static_assert(kChains == kTileThreads);
  work.chains.row(index, frame)[threadIdx.x] = kNoSource;
  tile.clear();
  await_previous_kernel();
  __syncthreads();

  const Window window = guessed;
  tile.settle(window, [&](unsigned x, unsigned top, unsigned placed) { work.mark(frame, x, top, placed); });
  // The guesses' scattered reads cost far less if the memory has sent those rows whole and in order.
  if (!window.is_empty() && abs(window.top - corner.y) * sizeof(FieldVector) * op.in.pitch < kNearBytes) {
    ahead.ask(frame, index);
  }
  __syncthreads();
  tile.write<kHasPrior>();
}

template <bool kHasPrior>
__global__ void __launch_bounds__(kTileThreads, kTilesAtOnce)
    redo_tiles_kernel(OPERATION InvertField op, OPERATION Workspace work) {
  __shared__ Tile::Winners winners;
  await_previous_kernel();
  const int frame = static_cast<int>(blockIdx.x);
  const int count = *work.redo_count[frame];
  for (int turn = static_cast<int>(blockIdx.y); turn < count; turn += static_cast<int>(gridDim.y)) {
    const int index = work.redo_tiles[frame][turn];
    const Tile tile(op, frame, work.corner_of(index), winners);
    const Window window = work.windows[frame][index];
    Source source = work.chains.row(index, frame)[threadIdx.x];
    tile.clear();
    __syncthreads();
    tile.settle(window, [](unsigned /*x*/, unsigned /*top*/, unsigned /*placed*/) {});
    while (source != kNoSource) {
      const PixelPoint place = place_of(source);
      const Stray stray = work.strays.row(place.y, frame)[place.x];
      tile.claim(stray.place_in_tile, source);
      source = stray.next;
    }
    __syncthreads();
    tile.write<kHasPrior>();
    __syncthreads();
  }
}

template <bool kHasPrior>
void invert(const InvertField& op, int frames, cudaStream_t stream) {
  const Workspace work = Workspace::of(op);
  const int searches = divide_up(work.mark_words(), kWordsPerBlock);
  const int redoers = std::min(work.tile_count(), divide_up(kTilesAtOnce * multiprocessors(), frames));
  launch_chained<clear_marks_kernel>({dim3(divide_up(searches, 4), frames), kSearchThreads, stream}, work);
  launch_chained<invert_tiles_kernel<kHasPrior>>(
      {tiles(op.out.size, InvertScratch::kTile, frames), kTileThreads, stream}, op, work,
      ReadAhead(op.in, frames, work.tile_count(), kBytesAhead<kHasPrior>));
  launch_chained<chain_strays_kernel>({dim3(searches, frames), kSearchThreads, stream}, op, work);
  // In this order, the blocks that have work start first.
  launch_chained<redo_tiles_kernel<kHasPrior>>({dim3(frames, redoers), kTileThreads, stream}, op, work);
}

}  // namespace
}  // namespace inversion

void run_on_gpu(const InvertField& op, int frames, cudaStream_t stream) {
  (op.has_prior() ? inversion::invert<true> : inversion::invert<false>)(op, frames, stream);
}

}  // namespace skysift::cuda
