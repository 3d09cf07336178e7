#include <hwy/cache_control.h>

#include <algorithm>
#include <cstdint>

#include "stages/convolve/convolve.h"
#include "stages/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/convolve/convolve_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

#include "stages/cpu/vectors.inl"
// Shared math comes after the vectors.
#include "stages/convolve/convolve.inl"

/// As many as the registers hold.
constexpr int kBlockRows = kLanes == 16 ? 12 : kLanes == 8 ? 8 : 4;
constexpr int kLineFloats = 16;
constexpr int kTileWidth = 256;
/// An output of more floats than this would only push the input out of the caches.
constexpr std::size_t kMaxCachedOutput = 500'000;
constexpr int kMaxReach = round_up(3 * (kMaxFilterSide / 2), kLineFloats);
/// An odd number of cache lines, so that the rows fall into different sets.
constexpr int kTilePitch = kTileWidth + 2 * kMaxReach + kLineFloats;

HWY_INLINE float level_of(float value) {
  return value;
}

HWY_INLINE float level_of(std::uint8_t value) {
  return static_cast<float>(value) * Convolve::kWhiteToOne;
}

HWY_INLINE Floats levels_at(const float* values) {
  return load(values);
}

HWY_INLINE Floats levels_at(const std::uint8_t* values) {
  return load_bytes(values) * splat(Convolve::kWhiteToOne);
}

/// What a block of rows reads for some columns, as floats and with its borders, in the first-level cache.
class Tile {
 public:
  Tile(const Convolve& op, int frame, int top) : op_(op), frame_(frame), top_(top) {}

  /// Reads what the outputs from `left` up to `right` need.
  template <class Element>
  void read(const View<const Element>& in, int left, int right) {
    const int reach = op_.filter.size.width / 2 * op_.channels;
    const int first = left - round_up(reach, kLanes);
    const int end = round_up(right, kLanes) + round_up(reach, kLanes);
    const int inner_first = std::max(first, 0);
    const int inner_end = std::min(end, in.size.width / kLanes * kLanes);
    for (int row = 0; row < kBlockRows + op_.filter.size.height - 1; ++row) {
      const Element* from = in.row(std::clamp(top_ - op_.filter.top() + row, 0, in.size.height - 1), frame_);
      float* to = values_ + row * kTilePitch + kMaxReach;
      for (int x = first; x < inner_first; ++x) {
        to[x - left] = level_of(from[op_.replicated(x)]);
      }
      for (int x = inner_first; x < inner_end; x += kLanes) {
        store(levels_at(from + x), to + (x - left));
      }
      for (int x = inner_end; x < end; ++x) {
        to[x - left] = level_of(from[op_.replicated(x)]);
      }
    }
  }

  /// Writes the output vector at `x` of each row, from the tile that was read for `left`.
  HWY_NOINLINE void filter(int left, int x) const {
    const int step = op_.channels;
    const float* corner = values_ + kMaxReach + (x - left) - op_.filter.left() * step;
    Floats results[kBlockRows];
    filter_block<kBlockRows>(
        op_.filter, splat(0),
        [&](int column, int row) { return load(corner + column * step + row * kTilePitch); },
        [&](int row, Floats result) { results[row] = result; });

    const View<float> out = op_.out;
    float* first = out.row(top_, frame_) + x;
    const bool bypasses_caches =
        kLanes == kLineFloats && out.pitch % kLineFloats == 0 && out.size.area() > kMaxCachedOutput;
    for (int row = 0; row < std::min(kBlockRows, out.size.height - top_); ++row) {
      float* to = first + static_cast<std::ptrdiff_t>(row) * out.pitch;
      if (bypasses_caches) {
        hn::Stream(results[row], FloatTag(), to);
      } else {
        store_within(results[row], FloatTag(), to, out.size.width - x);
      }
    }
  }

  /// Asks for the new rows of the tile after the one with `x`, so that memory works while this one is
  /// filtered.
  template <class Element>
  HWY_INLINE void prefetch(const View<const Element>& in, int x) const {
    const int ahead = x + kTileWidth + kLineFloats;
    const bool is_in_next_block = ahead >= in.size.width;
    const int top = top_ + op_.filter.size.height / 2 + (is_in_next_block ? kBlockRows : 0);
    if (top + kBlockRows <= in.size.height) {
      const Element* first = in.row(top, frame_) + ahead % in.size.width;
      UNROLL
      for (std::ptrdiff_t row = 0; row < kBlockRows; ++row) {
        __builtin_prefetch(first + row * in.pitch, 0, 2);
      }
    }
  }

 private:
  const Convolve& op_;
  int frame_;
  int top_;
  alignas(64) float values_[(kBlockRows + kMaxFilterSide - 1) * kTilePitch];
};

template <class Element>
void filter_rows(const Convolve& op, const View<const Element>& in, int frame, int top) {
  Tile tile(op, frame, top);
  for (int left = 0; left < in.size.width; left += kTileWidth) {
    const int right = std::min(left + kTileWidth, in.size.width);
    tile.read(in, left, right);
    for (int x = left; x < right; x += kLanes) {
      if (x * sizeof(Element) % (kLineFloats * sizeof(float)) == 0) {
        tile.prefetch(in, x);
      }
      tile.filter(left, x);
    }
  }
  hwy::FlushStream();
}

}  // namespace

void convolve_frames(const Convolve& op, int frames) {
  for_each_item(frames, divide_up(op.out.size.height, kBlockRows), 4, [&](int frame, int block) {
    if (op.reads_bytes()) {
      filter_rows(op, op.bytes, frame, block * kBlockRows);
    } else {
      filter_rows(op, op.floats, frame, block * kBlockRows);
    }
  });
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(convolve_frames);

void run_on_cpu(const Convolve& op, int frames) {
  HWY_DYNAMIC_DISPATCH(convolve_frames)(op, frames);
}

}  // namespace skysift
#endif
