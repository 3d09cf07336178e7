#pragma once

#include "cuda/kernels/launch.cuh"

namespace skysift::cuda {

/// For kernels whose blocks go through a batch's input roughly in order, and spend too long on each part to
/// keep the memory busy. Each block asks for a slice that later ones will need, so those find it in the L2
/// cache. Before Hopper it does nothing.
class ReadAhead {
 public:
  /// A frame has `blocks`, whose reads stray by up to `slack_bytes` from their share of it.
  template <class T>
  ReadAhead(const View<const T>& in, int frames, int blocks, std::size_t slack_bytes)
      : bytes_(in.pixels.template at<const std::byte>(0)),
        frames_(frames),
        blocks_(blocks),
        frame_bytes_(
            static_cast<unsigned>(Size{in.pitch, in.size.height}.area() * sizeof(T) / kUnit * kUnit)),
        slice_bytes_(round_up(frame_bytes_ / blocks + 1, kUnit)),
        lead_(static_cast<unsigned>((kBytesInFlight + slack_bytes) / slice_bytes_)) {}

  /// The whole block calls it, with its place among the frame's.
  __device__ void ask(int frame, unsigned block) const { fetch(frame, block + lead_); }

  /// None asks for the slices of a batch's first blocks. Those that read late can do so for themselves.
  __device__ void ask_if_first(int frame, unsigned block) const {
    if (frame * blocks_ + block < lead_) {
      fetch(frame, block);
    }
  }

 private:
  static constexpr unsigned kUnit = 128;
  static constexpr std::size_t kBytesInFlight = 2'000'000;

  /// `slice` counts from the start of `frame`, and may lie in a later one.
  __device__ void fetch([[maybe_unused]] int frame, [[maybe_unused]] unsigned slice) const {
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x != blockDim.x - 1) {
      return;
    }
    const unsigned later = frame + slice / blocks_;
    const unsigned offset = slice % blocks_ * slice_bytes_;
    if (later < frames_ && offset < frame_bytes_) {
      asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;"
                   :
                   : "l"(bytes_[later] + offset), "r"(min(slice_bytes_, frame_bytes_ - offset)));
    }
#endif
  }

  Strided<const std::byte> bytes_;
  unsigned frames_;
  unsigned blocks_;
  unsigned frame_bytes_;
  unsigned slice_bytes_;
  unsigned lead_;  ///< In slices.
};

}  // namespace skysift::cuda
