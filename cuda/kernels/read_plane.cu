#include <algorithm>
#include <array>
#include <bit>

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

/// For a plane that is one run of samples, as is its output. So its width does not matter.
template <class Op>
__global__ void __launch_bounds__(kThreads) dense_plane_kernel(OPERATION Op op) {
  using Stored = typename Op::Stored;
  using Sample = typename Op::Sample;
  const int frame = static_cast<int>(blockIdx.y);
  const Stored* in = op.in.template samples<Stored>(frame) + op.plane.origin;
  Sample* out = op.out.pixels[frame];
  const int count = op.out.size.width * op.out.size.height;
  const int chunks = count / kChunkSamples;
  const int first = static_cast<int>(blockIdx.x * kThreads * kChunksPerThread + threadIdx.x);

  Chunk<Stored> read[kChunksPerThread];
#pragma unroll
  for (int i = 0; i < kChunksPerThread; ++i) {
    const uint4* parts =
        reinterpret_cast<const Chunk<Stored>*>(in)[min(first + i * kThreads, chunks - 1)].parts;
#pragma unroll
    for (int part = 0; part < sizeof(Stored); ++part) {
      read[i].parts[part] = __ldg(parts + part);
    }
  }
#pragma unroll
  for (int i = 0; i < kChunksPerThread; ++i) {
    const auto stored = std::bit_cast<std::array<Stored, kChunkSamples>>(read[i]);
    std::array<Sample, kChunkSamples> samples;
#pragma unroll
    for (int sample = 0; sample < kChunkSamples; ++sample) {
      samples[sample] = op.conversion(stored[sample]);
    }
    if (first + i * kThreads < chunks) {
      reinterpret_cast<Chunk<Sample>*>(out)[first + i * kThreads] = std::bit_cast<Chunk<Sample>>(samples);
    }
  }
  if (const int last = chunks * kChunkSamples + first; last < count) {
    out[last] = op.conversion(in[last]);
  }
}

template <class Op>
bool is_dense(const Op& op, int frames) {
  const auto is_aligned = [](const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) % sizeof(uint4) == 0;
  };
  const Size size = op.out.size;
  bool is_dense = op.plane.step_x == 1 && op.plane.step_y == size.width && op.out.pitch == size.width &&
                  size.area() >= kChunkSamples;
  for (int frame = 0; frame < frames; ++frame) {
    is_dense &= is_aligned(op.in.template samples<typename Op::Stored>(frame) + op.plane.origin) &&
                is_aligned(op.out.pixels[frame]);
  }
  return is_dense;
}

template <class Op>
void read_samples(const Op& op, int frames, cudaStream_t stream) {
  if constexpr (!Op::kTakesMeans) {
    if (is_dense(op, frames)) {
      const int blocks =
          divide_up(static_cast<int>(op.out.size.area()), kThreads * kChunksPerThread * kChunkSamples);
      Launch{dim3(blocks, frames), kThreads, stream}(dense_plane_kernel<Op>, op);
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
