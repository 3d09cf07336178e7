// One kernel does all of an octave: the blurs, their differences, the search for peaks and their fit. Only
// the layers that patches sample, the next octave's base and the candidates ever reach the card's memory.
//
// A block marches down a strip, eight rows at a time:
// 1. Each thread blurs one column for all layers, from a window of the base that it keeps in registers.
// 2. Each warp blurs one of the rows, eight pixels a thread, and overwrites it with the layers' differences.
// 3. Each thread looks closer at the few of its pixels that beat their neighbours in row and scale.

#include <algorithm>
#include <utility>

#include "cuda/kernels/card.cuh"
#include "cuda/kernels/sift/steps.cuh"
#include "stages/sift/detect.h"

namespace skysift::sift {
namespace {

using cuda::kAllLanes;
using cuda::kWarp;

#include "stages/scale_space/blur.inl"
#include "stages/sift/layers.inl"

constexpr int kThreads = 256;
constexpr int kStepRows = kThreads / kWarp;
constexpr int kRunPixels = 8;
constexpr int kBlurredWidth = kThreads - 2 * kMaxRadius;
constexpr int kRunsPerRow = kBlurredWidth / kRunPixels;
/// A strip stores this many columns, and seeks peaks in as many from its second on.
constexpr int kStripWidth = kBlurredWidth - kRunPixels;
constexpr int kWindowRows = kStepRows + 2 * kMaxRadius;

// Shared memory is a ring of rows: those of this step, and the last two of the step before.
// A row is made of float4s: the even ones first, then the odd ones. Neighbouring threads, eight pixels apart,
// then read neighbouring float4s, and the gap between the halves keeps the column stores off each other's
// banks.
constexpr int kRingRows = kStepRows + 2;
constexpr int kOddQuads = kThreads / 8 + 4;
constexpr int kLayerQuads = kOddQuads + kThreads / 8;
constexpr int kRowQuads = kLayers * kLayerQuads;
constexpr std::size_t kSharedBytes = sizeof(float4) * kRingRows * kRowQuads;
static_assert(kSharedBytes <= cuda::kTuringSharedBytes);

__device__ constexpr int quad_slot(int quad) {
  return quad / 2 + quad % 2 * kOddQuads;
}

__device__ int column_slot(unsigned column) {
  return static_cast<int>((column / 8 + column / 4 % 2 * kOddQuads) * 4 + column % 4);
}

/// `row` may be up to one turn past the ring's end.
__device__ float4* ring_row(int row) {
  extern __shared__ float4 ring[];
  return ring + (row < kRingRows ? row : row - kRingRows) * kRowQuads;
}

/// One thread's column of an octave's base, with the borders replicated.
template <Base kBase>
class BaseColumn {
 public:
  /// A value as it is loaded. It is converted a step later, so that nothing waits for the load.
  using Raw = std::conditional_t<kBase == Base::kHalved, float, int>;

  __device__ BaseColumn(const Sift& op, int octave, int frame, int x)
      : last_row_(op.octaves[octave].size.height - 1) {
    x = clamp_to(x, 0, op.octaves[octave].size.width - 1);
    if constexpr (kBase == Base::kHalved) {
      top_ = op.base(octave).row(0, frame) + x;
      pitch_ = op.octaves[octave].pitch;
    } else {
      top_ = op.gray.row(0, frame) + (kBase == Base::kDoubled ? x / 2 : x);
      pitch_ = op.gray.pitch;
      right_ = x % 2;
    }
  }

  /// `top` is even.
  __device__ void load(int top, Raw (&rows)[kStepRows]) const {
    if constexpr (kBase == Base::kDoubled) {
      int above = pair_in_row(top / 2);
#pragma unroll
      for (int row = 0; row < kStepRows; row += 2) {
        const int below = pair_in_row((top + row) / 2 + 1);
        rows[row] = 2 * above;
        rows[row + 1] = above + below;
        above = below;
      }
    } else {
#pragma unroll
      for (int row = 0; row < kStepRows; ++row) {
        rows[row] = __ldg(top_ + clamp_to(top + row, 0, last_row_) * pitch_);
      }
    }
  }

  __device__ static float to_float(Raw raw) {
    if constexpr (kBase == Base::kHalved) {
      return raw;
    } else {
      return kBase == Base::kDoubled ? doubled_to_float(raw) : gray_to_float(raw);
    }
  }

 private:
  __device__ int pair_in_row(int input_row) const {
    const auto* left = top_ + clamp_to(input_row, 0, last_row_ / 2) * pitch_;
    return __ldg(left) + __ldg(left + right_);
  }

  const std::conditional_t<kBase == Base::kHalved, float, std::uint8_t>* top_;
  int pitch_;
  int last_row_;
  int right_ = 0;
};

using Run = float[kRunPixels];

/// The horizontal pass of one layer for the thread's run. `row` points at the run's first halo pixel.
template <Base kBase, int kLayer>
__device__ void blur_run(const float4* row, Run& blurred) {
  constexpr Blurs kAll = kBlurs<kBase>;
  constexpr int kRadius = kAll.radius[kLayer];
  constexpr int kFirstQuad = (kMaxRadius - kRadius) / 4;
  constexpr int kQuads = (2 * kMaxRadius + kRunPixels) / 4;
  float pixels[4 * kQuads];
#pragma unroll
  for (int quad = kFirstQuad; quad < kQuads - kFirstQuad; ++quad) {
    const float4 four = row[kLayer * kLayerQuads + quad_slot(quad)];
    pixels[4 * quad] = four.x;
    pixels[4 * quad + 1] = four.y;
    pixels[4 * quad + 2] = four.z;
    pixels[4 * quad + 3] = four.w;
  }
#pragma unroll
  for (int i = 0; i < kRunPixels; ++i) {
    blurred[i] = blur(
        kRadius, [&](int k) { return kAll.weights[kLayer][k]; },
        [&](int k) { return pixels[kMaxRadius + i + k]; });
  }
}

/// Takes one thread's run through all layers, from the finest.
template <Base kBase>
class RunPass {
 public:
  /// `stores` is whether this block is the one to store the run's layers.
  __device__ RunPass(const Sift& op, int octave, int frame, int x, int y, bool stores, float4* row)
      : op_(op), octave_(octave), frame_(frame), x_(x), y_(y), stores_(stores), row_(row) {}

  /// Returns a bit for each pixel of layers 1 to kIntervals that may be a peak.
  template <int... kLayer>
  __device__ unsigned run(std::integer_sequence<int, kLayer...> /*layers*/) {
    (add_layer<kLayer>(), ...);
    return hopefuls_;
  }

 private:
  template <int kLayer>
  __device__ void add_layer() {
    Run blurred;
    blur_run<kBase, kLayer>(row_, blurred);
    if (stores_) {
      store_layer<kLayer>(blurred);
    }
    Run difference;
#pragma unroll
    for (int i = 0; i < kRunPixels; ++i) {
      difference[i] = kLayer > 0 ? blurred[i] - layer_[i] : 0;
      layer_[i] = blurred[i];
    }
    if constexpr (kLayer > 0) {
      store_difference(kLayer - 1, difference);
    }
    if constexpr (kLayer > 2) {
      mark_hopefuls(kLayer - 2, difference);
    }
#pragma unroll
    for (int i = 0; i < kRunPixels; ++i) {
      finer_[i] = kLayer > 0 ? middle_[i] : 0;
      middle_[i] = difference[i];
    }
  }

  template <int kLayer>
  __device__ void store_layer(const Run& blurred) const {
    if constexpr (kLayer < kIntervals) {
      const auto pair = [&](int i) {
        constexpr unsigned kLowHalves = 0x5410;
        return __byte_perm(__float_as_uint(to_stored_bits(blurred[i])),
                           __float_as_uint(to_stored_bits(blurred[i + 1])), kLowHalves);
      };
      *reinterpret_cast<uint4*>(op_.layer(octave_, kLayer).row(y_, frame_) + x_) = {pair(0), pair(2), pair(4),
                                                                                    pair(6)};
    } else if (kLayer == kIntervals && y_ % 2 == 0 && octave_ + 1 < op_.octave_count) {
      *reinterpret_cast<float4*>(op_.base(octave_ + 1).row(y_ / 2, frame_) + x_ / 2) = {
          blurred[0], blurred[2], blurred[4], blurred[6]};
    }
  }

  /// It takes the place of the layer's vertical pass, which the whole warp must have read.
  __device__ void store_difference(int layer, const Run& difference) const {
    __syncwarp();
    if (threadIdx.x % kWarp < kRunsPerRow) {
      float4* out = row_ + layer * kLayerQuads;
      out[quad_slot(kMaxRadius / 4)] = {difference[0], difference[1], difference[2], difference[3]};
      out[quad_slot(kMaxRadius / 4 + 1)] = {difference[4], difference[5], difference[6], difference[7]};
    }
  }

  __device__ void mark_hopefuls(int layer, const Run& coarser) {
    const float before = __shfl_up_sync(kAllLanes, middle_[kRunPixels - 1], 1);
    const float after = __shfl_down_sync(kAllLanes, middle_[0], 1);
#pragma unroll
    for (int i = 0; i < kRunPixels; ++i) {
      const float in_row =
          Max(Abs(i > 0 ? middle_[i - 1] : before), Abs(i + 1 < kRunPixels ? middle_[i + 1] : after));
      const float in_scale = Max(Abs(finer_[i]), Abs(coarser[i]));
      if (Abs(middle_[i]) >= Max(Max(in_row, in_scale), op_.contrast)) {
        hopefuls_ |= 1U << ((layer - 1) * kRunPixels + i);
      }
    }
  }

  const Sift& op_;
  int octave_, frame_, x_, y_;
  bool stores_;
  float4* row_;
  Run layer_;  ///< The layer before.
  Run finer_;  ///< The last two differences.
  Run middle_;
  unsigned hopefuls_ = 0;
};

/// The bits of a run that lie where this strip seeks peaks.
__device__ unsigned sought_pixels(int strip_left, int run_left, int width) {
  const int first = clamp_to(max(strip_left + 1, kBorder) - run_left, 0, kRunPixels);
  const int last = clamp_to(min(strip_left + kStripWidth + 1, width - kBorder) - run_left, first, kRunPixels);
  return ((1U << last) - (1U << first)) * 0x010101U;
}

/// Adds the peaks among the hopeful pixels of a run to the frame's candidates.
__device__ void examine(const Sift& op, int octave, int frame, int run_left, int y, int ring,
                        unsigned hopefuls) {
  const float* rows[3];
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    rows[i] = reinterpret_cast<const float*>(ring_row(ring + i));
  }
  const unsigned first_column = kMaxRadius + threadIdx.x % kWarp * kRunPixels;
  constexpr int kLayerFloats = 4 * kLayerQuads;

  // Most fail against the rows above and below. Weeding them out first keeps the warp together for the rest.
  for (unsigned rest = hopefuls; rest != 0; rest &= rest - 1) {
    const unsigned bit = __ffs(static_cast<int>(rest)) - 1;
    const int at =
        static_cast<int>(bit / kRunPixels + 1) * kLayerFloats + column_slot(first_column + bit % kRunPixels);
    if (Abs(rows[1][at]) < Max(Abs(rows[0][at]), Abs(rows[2][at]))) {
      hopefuls ^= 1U << bit;
    }
  }

  for (; hopefuls != 0; hopefuls &= hopefuls - 1) {
    const unsigned bit = __ffs(static_cast<int>(hopefuls)) - 1;
    const unsigned column = first_column + bit % kRunPixels;
    const Site site{octave, static_cast<int>(bit / kRunPixels + 1),
                    run_left + static_cast<int>(bit % kRunPixels), y};
    const int columns[3] = {column_slot(column - 1), column_slot(column), column_slot(column + 1)};
    const auto dog = [&](int dx, int dy, int ds) {
      return rows[1 + dy][(site.layer + ds) * kLayerFloats + columns[1 + dx]];
    };
    Candidate candidate;
    if (is_peak(dog) && fit_peak(op, site, dog, candidate)) {
      const int index = atomicAdd(&op.tally[frame]->candidates, 1);
      if (index < op.capacity) {
        op.candidates[frame][index] = candidate;
      }
    }
  }
}

/// A block takes `steps` steps. It stores all their rows but the last two, and seeks peaks in as many from
/// the second on.
template <Base kBase>
__global__ void __launch_bounds__(kThreads, 2) detect_kernel(OPERATION Sift op, int any_octave, int steps) {
  const int octave = kBase == Base::kHalved ? any_octave : 0;
  const Size size = op.octaves[octave].size;
  const int frame = static_cast<int>(blockIdx.z);
  const int thread = static_cast<int>(threadIdx.x);
  const int warp = thread / kWarp;
  const int lane = thread % kWarp;
  const int strip_left = static_cast<int>(blockIdx.x) * kStripWidth;
  const int first_row = static_cast<int>(blockIdx.y) * (steps * kStepRows - 2);
  const int end_row = min(first_row + steps * kStepRows, size.height);
  const int stored_end = min(first_row + steps * kStepRows - 2, size.height);
  const int run_left = strip_left + lane * kRunPixels;
  const bool stores_columns = lane < kStripWidth / kRunPixels && run_left < size.width;
  const unsigned sought = sought_pixels(strip_left, run_left, size.width);

  using Column = BaseColumn<kBase>;
  const Column column(op, octave, frame, strip_left - kMaxRadius + thread);
  typename Column::Raw incoming[kStepRows];
  float window[kWindowRows];
#pragma unroll
  for (int row = 0; row < 2 * kMaxRadius; row += kStepRows) {
    column.load(first_row - kMaxRadius + row, incoming);
#pragma unroll
    for (int i = 0; i < kStepRows; ++i) {
      window[kStepRows + row + i] = Column::to_float(incoming[i]);
    }
  }
  column.load(first_row + kMaxRadius, incoming);

  int ring = 0;            // Where the row two above this step's first lies.
  unsigned held_over = 0;  // The last warp's hopefuls wait a step for the row below them.
  for (int top = first_row; top < end_row; top += kStepRows) {
#pragma unroll
    for (int row = 0; row < kWindowRows; ++row) {
      window[row] =
          row < 2 * kMaxRadius ? window[row + kStepRows] : Column::to_float(incoming[row - 2 * kMaxRadius]);
    }
    column.load(top + kStepRows + kMaxRadius, incoming);

#pragma unroll
    for (int row = 0; row < kStepRows; ++row) {
      float layers[kLayers];
      blur_all_layers<kBase>([&](int k) { return window[kMaxRadius + row + k]; }, layers);
      if (row == 0) {
        __syncthreads();  // The step before is still being examined up to here.
      }
      float* out = reinterpret_cast<float*>(ring_row(ring + 2 + row)) + column_slot(thread);
#pragma unroll
      for (int layer = 0; layer < kLayers; ++layer) {
        out[layer * 4 * kLayerQuads] = layers[layer];
      }
    }
    __syncthreads();

    int y = top + warp;
    float4* run_start = ring_row(ring + 2 + warp) + min(lane, kRunsPerRow - 1);
    RunPass<kBase> pass(op, octave, frame, run_left, y, stores_columns && y < stored_end, run_start);
    unsigned hopefuls = pass.run(std::make_integer_sequence<int, kLayers>()) & sought;
    if (y == first_row || y < kBorder || y >= size.height - kBorder) {
      hopefuls = 0;
    }
    __syncthreads();

    int row_above = ring + 1 + warp;
    if (warp == kStepRows - 1) {
      const unsigned earlier = held_over;
      held_over = hopefuls;
      hopefuls = earlier;
      y -= kStepRows;
      row_above = ring;
    }
    examine(op, octave, frame, run_left, y, row_above, hopefuls);
    ring = (ring + kStepRows) % kRingRows;
  }
}

/// Long marches waste the least on their overlap, and short ones fill the card. This takes the number of
/// steps with which the last block is done soonest.
int choose_steps(Size size, int frames) {
  const int blocks_at_once = 2 * cuda::multiprocessors();
  constexpr int kMostSteps = 32;
  constexpr double kStartCost = 0.6;  // Filling the window, in steps.
  const auto cost = [&](int steps) {
    const dim3 grid = cuda::tiles(size, {kStripWidth, steps * kStepRows - 2}, frames);
    return divide_up(static_cast<int>(grid.x * grid.y * grid.z), blocks_at_once) * (steps + kStartCost);
  };
  int best = 1;
  for (int steps = 2; steps <= kMostSteps; ++steps) {
    best = cost(steps) < cost(best) ? steps : best;
  }
  return best;
}

template <Base kBase>
void launch_detect(const Sift& op, int frames, int octave, cudaStream_t stream) {
  static const cudaError_t allowed =
      cudaFuncSetAttribute(detect_kernel<kBase>, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
  cuda::check(allowed, "reserving shared memory");
  const Size size = op.octaves[octave].size;
  const int steps = choose_steps(size, frames);
  const dim3 grid = cuda::tiles(size, {kStripWidth, steps * kStepRows - 2}, frames);
  cuda::Launch{grid, kThreads, stream, kSharedBytes}(detect_kernel<kBase>, op, octave, steps);
}

}  // namespace

void detect_on_gpu(const Sift& op, int frames, int octave, cudaStream_t stream) {
  if (octave > 0) {
    launch_detect<Base::kHalved>(op, frames, octave, stream);
  } else if (op.upscale) {
    launch_detect<Base::kDoubled>(op, frames, octave, stream);
  } else {
    launch_detect<Base::kGray>(op, frames, octave, stream);
  }
}

}  // namespace skysift::sift
