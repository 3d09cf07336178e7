#pragma once

#include <cuda_pipeline.h>

#include <cstdint>

#include "cuda/kernels/launch.cuh"
#include "stages/stereo/job.h"

// A warp walks through the picture with one or more groups of four adjacent pixels, which share most of their
// right codes. Each lane has `2 * kPairs` consecutive candidates. Its register r holds those numbered r and
// `r + kPairs` in its halves, so that the neighbours of both are in the next register.

namespace skysift::stereo {

using cuda::kAllLanes;
using cuda::kWarp;

inline constexpr int kGroup = GpuSums::kGroup;
inline constexpr int kMostGroups = GpuSums::kPadding / kGroup;

/// A value below 65,536 times this is in both halves of a register.
inline constexpr std::uint32_t kBothHalves = 0x10001;

/// Added to every cost, so that no least cost is 0, and one subtraction negates both of its halves.
inline constexpr int kCostFloor = 1;

template <int kPairs>
inline constexpr int kDepth = 2 * kPairs* kWarp;

/// Words that are loaded and stored in as few pieces as can be.
template <int kCount>
struct alignas(kCount % 4 == 0   ? 16
               : kCount % 2 == 0 ? 8
                                 : 4) Words {
  std::uint32_t at[kCount];
};

/// Hides where a value came from, or the compiler would work it out again in every step to save a register.
template <class T>
__device__ T kept(T value) {
  if constexpr (sizeof(T) == 8) {
    asm volatile("" : "+l"(value));
    __builtin_assume(__isGlobal(value));
  } else {
    asm volatile("" : "+r"(value));
  }
  return value;
}

struct Path {
  Axis axis;
  Sweep sweep;
};

/// The place of a walk's first pixel. A diagonal walk that leaves at one side comes back at the other, so
/// that all are equally long and keep to the same row. Pixels outside the picture compute rubbish, which the
/// penalty of 0 at the first pixel inside wipes out.
struct Cursor {
  int x;
  int y;
  int step_x;
  int step_y;
  int leaves_at;
  int returns_at;
  unsigned last_row;

  __device__ Cursor(const GpuSums& layout, Path path, int walk, int pixels)
      : last_row(layout.size.height - 1) {
    const int width = layout.padded_width();
    const int sign = path.sweep == kForward ? 1 : -1;
    if (path.axis == kAlongRow) {
      x = sign > 0 ? 0 : width - pixels;
      y = walk;
      step_x = sign * pixels;
      step_y = 0;
    } else {
      x = (path.axis == kAlongColumn ? walk : walk - 1) * pixels;
      y = sign > 0 ? 0 : layout.size.height - 1;
      step_x = path.axis == kAlongColumn ? 0 : path.axis == kDownRight ? sign : -sign;
      step_y = sign;
    }
    leaves_at = step_x > 0 ? width : step_x - pixels;
    returns_at = step_x > 0 ? -pixels : width + step_x;
  }

  /// For a path that crosses rows. A diagonal has one more, so that a walk is outside when it changes sides.
  static HOST_DEVICE int walks(const GpuSums& layout, Axis axis, int pixels) {
    return layout.padded_width() / pixels + (axis == kAlongColumn ? 0 : 1);
  }

  /// Past the end of its walk it stays on the picture or its margins, so it can always be fetched from.
  __device__ void advance() {
    x += step_x;
    y = static_cast<int>(min(static_cast<unsigned>(y + step_y), last_row));
    x = x == leaves_at ? returns_at : x;
  }
};

/// What a walk needs at one place, in shared memory.
template <int kPairs, int kGroups>
struct Codes {
  static constexpr int kPixels = kGroups * kGroup;

  std::uint32_t right[kDepth<kPairs> + kPixels];
  Words<kGroup> left[kGroups];
  Words<kGroup> penalties[kGroups];
  std::uint32_t spare[kWarp - 3 * kPixels];  ///< For the lanes that have nothing left to copy.
};

/// Starts the copies of Codes. They run on their own, some steps ahead of the walk.
template <int kPairs, int kGroups>
class CodeFetcher {
 public:
  using Slot = Codes<kPairs, kGroups>;

  __device__ CodeFetcher(const Job& job, int frame, Sweep sweep)
      : pitch_(job.right_codes.pitch), right_(kept(job.right_codes.pixels[frame] + threadIdx.x)) {
    const std::uint32_t* plane = threadIdx.x < Slot::kPixels ? job.right_codes.pixels[frame] + kDepth<kPairs>
                                 : threadIdx.x < 2 * Slot::kPixels ? job.left_codes.pixels[frame]
                                                                   : job.penalties[sweep].pixels[frame];
    rest_ = kept(plane + threadIdx.x % Slot::kPixels);
  }

  __device__ void operator()(const Cursor& cursor, Slot& codes) const {
    const int offset = cursor.y * pitch_ + cursor.x;
    auto* words = reinterpret_cast<std::uint32_t*>(&codes) + threadIdx.x;
#pragma unroll
    for (int first = 0; first < kDepth<kPairs>; first += kWarp) {
      __pipeline_memcpy_async(words + first, right_ + offset + first, sizeof(std::uint32_t));
    }
    __pipeline_memcpy_async(words + kDepth<kPairs>, rest_ + offset, sizeof(std::uint32_t));
  }

 private:
  int pitch_;
  const std::uint32_t* right_;
  const std::uint32_t* rest_;
};

/// Calls `work(step, slot)` and moves the cursor for each step, once the copies of `fetch(place, slot)` have
/// arrived. A turn of the ring is unrolled, so that the slots' addresses are constants.
template <class Slot, int kSlots, class Fetch, class Work>
__device__ void walk_with(Slot (&ring)[kSlots], Cursor& cursor, int steps, const Fetch& fetch,
                          const Work& work) {
  Cursor ahead = cursor;
  const auto fetch_next = [&](Slot& slot) {
    fetch(ahead, slot);
    __pipeline_commit();
    ahead.advance();
  };
#pragma unroll 1
  for (int slot = 0; slot < kSlots - 1; ++slot) {
    fetch_next(ring[slot]);
  }
#pragma unroll 1
  for (int first = 0; first < steps; first += kSlots) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (first + slot == steps) {
        break;
      }
      __pipeline_wait_prior(kSlots - 2);
      __syncwarp();
      fetch_next(ring[(slot + kSlots - 1) % kSlots]);
      work(first + slot, ring[slot]);
      cursor.advance();
    }
  }
  __pipeline_wait_prior(0);
}

__device__ inline std::uint32_t least_of_warp(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kAllLanes, value);
#else
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = min(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
#endif
}

/// For each of this lane's candidates, bits that count as different in any two codes. They give kCostFloor.
///
/// Candidates that only fill up the warp get all bits. They then cost more than any other at every pixel, so
/// no path through them is ever the cheaper one.
template <int kPairs>
__device__ Words<2 * kPairs> forced_bits(int disparities) {
  static_assert(kCostFloor == 1 && kCodeBits < 32);
  Words<2 * kPairs> bits;
#pragma unroll
  for (int i = 0; i < 2 * kPairs; ++i) {
    bits.at[i] = kept(2 * kPairs * static_cast<int>(threadIdx.x) + i < disparities ? 1U << kCodeBits : ~0U);
  }
  return bits;
}

/// Left to itself the compiler shifts and ors, on the unit that bounds the walk.
__device__ inline std::uint32_t both_halves(int low, int high) {
  std::uint32_t word;
  asm("mad.lo.u32 %0, %1, 65536, %2;" : "=r"(word) : "r"(high), "r"(low));
  return word;
}

/// The matching costs of a group's pixels for this lane's candidates, and their penalties.
template <int kPairs>
struct GroupCosts {
  Words<kPairs> costs[kGroup];
  std::uint32_t jumps[kGroup];  ///< In both halves.

  template <int kGroups>
  __device__ GroupCosts(const Codes<kPairs, kGroups>& codes, int group, const Words<2 * kPairs>& forced,
                        Axis axis) {
    const auto right = *reinterpret_cast<const Words<2 * kPairs + kGroup>*>(codes.right + group * kGroup +
                                                                            2 * kPairs * threadIdx.x);
    const Words<kGroup> left = codes.left[group];
    const Words<kGroup> penalties = codes.penalties[group];
#pragma unroll
    for (int pixel = 0; pixel < kGroup; ++pixel) {
      jumps[pixel] = __byte_perm(penalties.at[pixel], 0, 0x4040 + 0x0101 * axis);
      const auto cost = [&](int i) { return __popc((left.at[pixel] ^ right.at[pixel + i]) | forced.at[i]); };
#pragma unroll
      for (int r = 0; r < kPairs; ++r) {
        costs[pixel].at[r] = both_halves(cost(r), cost(r + kPairs));
      }
    }
  }
};

/// A path's costs at its last pixel.
template <int kPairs>
class Line {
 public:
  /// Moves on to a pixel, and gives what the path adds to its costs. Penalties are in both halves.
  /// Sums and the product with `minus_one` go to the multiplier, since the unit for minima is the busier one.
  __device__ Words<kPairs> advance(const Words<kPairs>& costs, std::uint32_t p1, std::uint32_t jump,
                                   std::uint32_t minus_one) {
    // The first and last candidates lack a neighbour, and the shuffles give their lanes their own registers
    // back. One half of these is the candidate itself or its other neighbour, or else it is made too dear to
    // matter.
    const bool is_first = threadIdx.x == 0;
    const bool is_last = threadIdx.x == kWarp - 1;
    const std::uint32_t dear = kPairs > 2 ? 0x1000 * kBothHalves : 0;
    std::uint32_t stepped[kPairs];
#pragma unroll
    for (int r = 0; r < kPairs; ++r) {
      stepped[r] = path_[r] + p1;
    }
    const std::uint32_t from_before =
        __shfl_up_sync(kAllLanes, stepped[kPairs - 1], 1) + (is_first ? dear : 0);
    const std::uint32_t from_after = __shfl_down_sync(kAllLanes, stepped[0], 1) + (is_last ? dear : 0);
    Words<kPairs> extras;
#pragma unroll
    for (int r = 0; r < kPairs; ++r) {
      const std::uint32_t before =
          r > 0 ? stepped[r - 1] : __byte_perm(from_before, stepped[kPairs - 1], is_first ? 0x5410 : 0x5432);
      const std::uint32_t after =
          r < kPairs - 1 ? stepped[r + 1] : __byte_perm(stepped[0], from_after, is_last ? 0x7632 : 0x5432);
      extras.at[r] = __viaddmin_u16x2(__vimin3_u16x2(before, after, path_[r]), minus_least_, jump);
    }
    std::uint32_t least = 0;
#pragma unroll
    for (int r = 0; r < kPairs; ++r) {
      path_[r] = costs.at[r] + extras.at[r];
      least = r == 0 ? path_[r] : __vminu2(least, path_[r]);
    }
    minus_least_ = 0x10000 + minus_one * least_of_warp(__vminu2(least, __byte_perm(least, 0, 0x1032)));
    return extras;
  }

 private:
  std::uint32_t path_[kPairs] = {};
  std::uint32_t minus_least_ = 0;
};

}  // namespace skysift::stereo
