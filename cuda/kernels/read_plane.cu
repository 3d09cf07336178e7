#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "cuda/kernels/convert_run.cuh"
#include "cuda/kernels/turned.cuh"
#include "stages/frame/read_plane.h"

namespace skysift::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kChunkSamples = 16;
constexpr int kChunksPerThread = 2;

template <class Sample>
struct Chunk {
  uint4 parts[sizeof(Sample)];
};

template <class Sample>
__device__ Run<Sample> reversed(const Run<Sample>& run) {
  if constexpr (sizeof(Sample) == 1) {
    return {__byte_perm(run.words[0], 0, 0x0123)};
  } else {
    const auto samples = std::bit_cast<std::array<Sample, kRunLength>>(run);
    return std::bit_cast<Run<Sample>>(std::array{samples[3], samples[2], samples[1], samples[0]});
  }
}

/// Where the chunks of a dense plane start from. Those of one that is upside down go back from there.
template <class Op>
HOST_DEVICE const typename Op::Stored* start_of_chunks(const Op& op, int frame) {
  return op.in.template samples<typename Op::Stored>(frame) + op.plane.origin + (op.plane.step_x < 0 ? 1 : 0);
}

/// For a plane that is one run of samples, forwards or backwards, as is its output. So its width does not
/// matter.
template <class Op, bool kIsBackwards>
__global__ void __launch_bounds__(kThreads) dense_plane_kernel(OPERATION Op op) {
  using Stored = typename Op::Stored;
  using Sample = typename Op::Sample;
  const int frame = static_cast<int>(blockIdx.y);
  const Stored* in = start_of_chunks(op, frame);
  const auto stored_index = [](int index) { return kIsBackwards ? -1 - index : index; };
  Sample* out = op.out.pixels[frame];
  const int count = op.out.size.width * op.out.size.height;
  const int chunks = count / kChunkSamples;
  const int first = static_cast<int>(blockIdx.x * kThreads * kChunksPerThread + threadIdx.x);

  Chunk<Stored> read[kChunksPerThread];
#pragma unroll
  for (int i = 0; i < kChunksPerThread; ++i) {
    const uint4* parts =
        reinterpret_cast<const Chunk<Stored>*>(in)[stored_index(min(first + i * kThreads, chunks - 1))].parts;
#pragma unroll
    for (int part = 0; part < sizeof(Stored); ++part) {
      read[i].parts[part] = __ldg(parts + part);
    }
  }
#pragma unroll
  for (int i = 0; i < kChunksPerThread; ++i) {
    constexpr int kRuns = kChunkSamples / kRunLength;
    const auto stored = std::bit_cast<std::array<Run<Stored>, kRuns>>(read[i]);
    std::array<Run<Sample>, kRuns> samples;
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const Run<Sample> converted = convert_run(op.conversion, stored[run]);
      samples[kIsBackwards ? kRuns - 1 - run : run] = kIsBackwards ? reversed(converted) : converted;
    }
    if (first + i * kThreads < chunks) {
      reinterpret_cast<Chunk<Sample>*>(out)[first + i * kThreads] = std::bit_cast<Chunk<Sample>>(samples);
    }
  }
  if (const int last = chunks * kChunkSamples + first; last < count) {
    out[last] = op.conversion(in[stored_index(last)]);
  }
}

template <class Op>
bool is_dense(const Op& op, int frames) {
  const auto is_aligned = [](const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) % sizeof(uint4) == 0;
  };
  const Size size = op.out.size;
  bool is_dense = std::abs(op.plane.step_x) == 1 && op.plane.step_y == op.plane.step_x * size.width &&
                  op.out.pitch == size.width && size.area() >= kChunkSamples;
  for (int frame = 0; frame < frames; ++frame) {
    is_dense &= is_aligned(start_of_chunks(op, frame)) && is_aligned(op.out.pixels[frame]);
  }
  return is_dense;
}

/// A square of samples that one thread turns, as a run from each of four stored rows.
template <class Sample>
using Square = std::array<Run<Sample>, kRunLength>;

template <class Sample>
__device__ Square<Sample> transposed(const Square<Sample>& square) {
  using Samples = std::array<std::array<Sample, kRunLength>, kRunLength>;
  const auto rows = std::bit_cast<Samples>(square);
  Samples columns;
#pragma unroll
  for (int i = 0; i < kRunLength * kRunLength; ++i) {
    columns[i / kRunLength][i % kRunLength] = rows[i % kRunLength][i / kRunLength];
  }
  return std::bit_cast<Square<Sample>>(columns);
}

/// The compiler would take the words apart.
__device__ Square<std::uint8_t> transposed(const Square<std::uint8_t>& square) {
  const auto interleaved = [&](int first, unsigned bytes) {
    return __byte_perm(square[first].words[0], square[first + 1].words[0], bytes);
  };
  const unsigned low[] = {interleaved(0, 0x5140), interleaved(2, 0x5140)};
  const unsigned high[] = {interleaved(0, 0x7362), interleaved(2, 0x7362)};
  return {{{__byte_perm(low[0], low[1], 0x5410)},
           {__byte_perm(low[0], low[1], 0x7632)},
           {__byte_perm(high[0], high[1], 0x5410)},
           {__byte_perm(high[0], high[1], 0x7632)}}};
}

/// A tile of the output, in squares. Its rows are long, since their ends write only parts of sectors.
constexpr Size kSquares{64, 16};
constexpr int kSquareThreads = 512;

/// For a transposed plane that is made of aligned squares. A warp's lanes go down the output's columns to
/// read, and along its rows to write, so both move whole runs.
template <class Op>
__global__ void __launch_bounds__(kSquareThreads) squares_kernel(OPERATION Op op) {
  using Stored = typename Op::Stored;
  using Sample = typename Op::Sample;
  constexpr int kEach = kSquares.width * kSquares.height / kSquareThreads;
  constexpr int kPadding = kWarp / kSquares.height;  // It gives each lane a bank of its own.
  __shared__ Run<Sample> runs[kRunLength][kSquares.height][kSquares.width + kPadding];
  const Size size = op.out.size;
  const int frame = static_cast<int>(blockIdx.z);
  const auto x_of = [](unsigned column) {
    return static_cast<int>(blockIdx.x * kSquares.width + column) * kRunLength;
  };
  const auto y_of = [](unsigned row) {
    return static_cast<int>(blockIdx.y * kSquares.height + row) * kRunLength;
  };

  // In a mirrored plane, a run begins with the last row of its square.
  const int mirror = op.plane.step_y < 0 ? kRunLength - 1 : 0;
  const unsigned own_row = threadIdx.x % kSquares.height;
  const auto own_column = [](int i) { return (threadIdx.x + i * kSquareThreads) / kSquares.height; };
  const int top = min(y_of(own_row), size.height - kRunLength);
  const Stored* in = op.in.template samples<Stored>(frame) + op.plane.index_of(0, top + mirror);
  Square<Stored> squares[kEach];
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
    const int left = min(x_of(own_column(i)), size.width - kRunLength);
#pragma unroll
    for (int run = 0; run < kRunLength; ++run) {
      squares[i][run] =
          *reinterpret_cast<const Run<Stored>*>(in + std::ptrdiff_t{left + run} * op.plane.step_x);
    }
  }
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
    Square<Sample> converted;
#pragma unroll
    for (int run = 0; run < kRunLength; ++run) {
      converted[run] = convert_run(op.conversion, squares[i][run]);
    }
    const Square<Sample> upright = transposed(converted);
#pragma unroll
    for (int place = 0; place < kRunLength; ++place) {
      runs[place][own_row][own_column(i)] = upright[place];
    }
  }
  __syncthreads();

  const unsigned column = threadIdx.x % kSquares.width;
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
    const unsigned row = (threadIdx.x + i * kSquareThreads) / kSquares.width;
    if (x_of(column) < size.width && y_of(row) < size.height) {
      Sample* out = op.out.row(y_of(row) + mirror, frame) + x_of(column);
#pragma unroll
      for (int place = 0; place < kRunLength; ++place) {
        *reinterpret_cast<Run<Sample>*>(out + std::ptrdiff_t{place} * (op.plane.step_y * op.out.pitch)) =
            runs[place][row][column];
      }
    }
  }
}

template <class Op>
bool is_made_of_squares(const Op& op, int frames) {
  const UprightPlane& plane = op.plane;
  const Size size = op.out.size;
  bool fits = plane.is_transposed && std::abs(plane.step_y) == 1 && plane.step_x % kRunLength == 0 &&
              size.width % kRunLength == 0 && size.height % kRunLength == 0 && has_aligned_rows(op.out);
  const int first = plane.index_of(0, plane.step_y < 0 ? kRunLength - 1 : 0);
  for (int frame = 0; frame < frames; ++frame) {
    fits &= lead_of(op.in.template samples<typename Op::Stored>(frame) + first) == 0;
  }
  return fits;
}

template <class Op>
void read_samples(const Op& op, int frames, cudaStream_t stream) {
  if constexpr (!Op::kTakesMeans) {
    if (is_dense(op, frames)) {
      const int blocks =
          divide_up(static_cast<int>(op.out.size.area()), kThreads * kChunksPerThread * kChunkSamples);
      const auto kernel = op.plane.step_x < 0 ? dense_plane_kernel<Op, true> : dense_plane_kernel<Op, false>;
      Launch{dim3(blocks, frames), kThreads, stream}(kernel, op);
      return;
    }
  }
  if constexpr (!Op::kTakesMeans && std::is_integral_v<typename Op::Stored>) {
    if (is_made_of_squares(op, frames)) {
      const Size tile{kSquares.width * kRunLength, kSquares.height * kRunLength};
      Launch{tiles(op.out.size, tile, frames), kSquareThreads, stream}(squares_kernel<Op>, op);
      return;
    }
  }
  launch_over_plane(op, op.plane, frames, stream);
}

}  // namespace

void run_on_gpu(const ReadPlane& op, int frames, cudaStream_t stream) {
  op.with_samples([&](const auto& typed) { read_samples(typed, frames, stream); });
}

}  // namespace skysift::cuda
