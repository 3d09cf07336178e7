#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "stages/cpu/parallel.h"
#include "stages/sift/detect.h"
#include "stages/sift/sift_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/sift/detect_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::sift::HWY_NAMESPACE {
namespace {

#include "stages/cpu/vectors.inl"
// These need the vectors.
#include "stages/scale_space/blur.inl"
#include "stages/sift/bundle_cpu.inl"
#include "stages/sift/layers.inl"

// A tile keeps its rows in four planes, one for each phase: column x is in plane x % 4, at x / 4. A group of
// four vectors then shares its loads in the horizontal blur. Those straddle cache lines, and would otherwise
// take three times as long as the arithmetic.
constexpr int kPhases = 4;
constexpr int kGroupWidth = kPhases * kLanes;
using Group = Bundle<kPhases>;

/// The rows that the vertical blur does in one go.
constexpr int kBandRows = 4;

// A tile stores the layers of kTileWidth x kTileHeight pixels, and seeks peaks in the same area moved one
// pixel right and down. So it blurs two more rows, and some more columns. The last tile of a row takes all
// that is left, up to kMostWidth, since a narrow one would be mostly margin.
constexpr int kTileWidth = 496;
constexpr int kTileHeight = 62;
constexpr int kBlurredWidth = kTileWidth + 16;
constexpr int kMostWidth = 640;
constexpr int kPaddedWidth = kMostWidth + 2 * kMaxRadius + 16;  // Its rows spread over all cache sets.
static_assert(kBlurredWidth % kGroupWidth == 0 && kMostWidth % kGroupWidth == 0);

int tiles_across(const Octave& octave) {
  return 1 + divide_up(std::max(octave.pitch - kMostWidth, 0), kTileWidth);
}

/// Where column `x` is in planes that are `pitch` apart. `x` may be negative.
constexpr int in_planes(int x, int pitch) {
  return (x & (kPhases - 1)) * pitch + (x >> 2);
}

/// Stores the lanes of two vectors in turn, as far as there is `room`.
template <class Tag>
HWY_INLINE void store_zipped(hn::Vec<Tag> even, hn::Vec<Tag> odd, Tag tag, hn::TFromD<Tag>* to, int room) {
  if (room >= 2 * kLanes) {
    hn::StoreInterleaved2(even, odd, tag, to);
    return;
  }
  hn::TFromD<Tag> all[2 * kLanes];
  hn::StoreInterleaved2(even, odd, tag, all);
  std::memcpy(to, all, std::max(room, 0) * sizeof(*to));
}

/// Does all the work for one tile of an octave, in buffers that stay in the core's cache.
template <Base kBase>
class Tile {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the buffers are written before they are read.
  Tile(const Sift& op, int frame, int octave, int left, int top)
      : op_(op),
        frame_(frame),
        octave_(octave),
        size_(op.octaves[octave].size),
        left_(left),
        top_(top),
        is_last_(op.octaves[octave].pitch - left <= kMostWidth),
        stored_width_(is_last_ ? op.octaves[octave].pitch - left : kTileWidth),
        width_(is_last_ ? round_up(stored_width_, kGroupWidth) : kBlurredWidth),
        height_(std::min(kTileHeight + 2, size_.height - top)) {}

  void run() {
    for (int row = -kMaxRadius; row < kMaxRadius; ++row) {
      load_base(row);
    }
    for (int row = 0; row < height_; ++row) {
      if (row % kBandRows == 0) {
        const int rows = std::min(kBandRows, height_ - row);
        for (int i = 0; i < rows; ++i) {
          load_base(row + kMaxRadius + i);
        }
        blur_columns(row, rows);
      }
      blur_rows(row, std::make_integer_sequence<int, kLayers>());
      const int y = top_ + row - 1;
      if (row >= 2 && y >= kBorder && y < size_.height - kBorder) {
        find_peaks(row - 1);
      }
    }
    hand_in_candidates();
  }

 private:
  /// Of the planes of the base and of the vertical pass, which have margins and follow each other closely.
  [[nodiscard]] int padded_pitch() const { return (width_ + 2 * kMaxRadius) / kPhases; }

  /// Reads columns `first` to `last` - 1 of a row of the octave's base.
  void read_base(int y, int first, int last, float* HWY_RESTRICT out) const {
    if constexpr (kBase == Base::kHalved) {
      std::copy_n(op_.base(octave_).row(y, frame_) + first, last - first, out);
    } else if constexpr (kBase == Base::kGray) {
      const std::uint8_t* gray = op_.gray.row(y, frame_) + first;
      for (int i = 0; i < last - first; ++i) {
        out[i] = gray_to_float(gray[i]);
      }
    } else {
      const std::uint8_t* upper = op_.gray.row(y / 2, frame_) + first / 2;  // `first` is even.
      const std::uint8_t* lower = op_.gray.row((y + 1) / 2, frame_) + first / 2;
      const std::ptrdiff_t pairs = (last - first) / 2;
      for (std::ptrdiff_t i = 0; i < pairs; ++i) {
        const int column = upper[i] + lower[i];
        out[2 * i] = doubled_to_float(2 * column);
        out[2 * i + 1] = doubled_to_float(column + upper[i + 1] + lower[i + 1]);
      }
      if ((last - first) % 2 == 1) {
        out[2 * pairs] = doubled_to_float(2 * (upper[pairs] + lower[pairs]));
      }
    }
  }

  void load_base(int row) {
    alignas(64) float padded[kPaddedWidth];
    const int origin = left_ - kMaxRadius;
    const int first = std::max(origin, 0);
    const int last = std::min(left_ + width_ + kMaxRadius, size_.width);
    read_base(clamp_to(top_ + row, 0, size_.height - 1), first, last, padded + (first - origin));
    std::fill(padded, padded + (first - origin), padded[first - origin]);
    std::fill(padded + (last - origin), padded + width_ + 2 * kMaxRadius, padded[last - origin - 1]);

    const int pitch = padded_pitch();
    for (int next = 0; next < pitch; next += kLanes) {
      const int at = std::min(next, pitch - kLanes);  // The last vector overlaps the one before it.
      Floats phases[kPhases];
      hn::LoadInterleaved4(FloatTag(), padded + kPhases * at, phases[0], phases[1], phases[2], phases[3]);
      for (int phase = 0; phase < kPhases; ++phase) {
        store(phases[phase], &base_[kMaxRadius + row][phase * pitch + at]);
      }
    }
  }

  /// It goes down the rows first, while their part of the base is in the nearest cache.
  HWY_NOINLINE HWY_FLATTEN void blur_columns(int first_row, int rows) {
    const int width = width_ + 2 * kMaxRadius;
    for (int x = 0; x < width; x += kLanes) {
      for (int row = 0; row < rows; ++row) {
        const float* centre = &base_[kMaxRadius + first_row + row][x];
        Floats layers[kLayers];
        blur_all_layers<kBase>([&](int k) { return load(centre + k * kPaddedWidth); }, layers);
        for (int layer = 0; layer < kLayers; ++layer) {
          store(layers[layer], &columns_[row][layer][x]);
        }
      }
    }
  }

  template <int... kLayer>
  void blur_rows(int row, std::integer_sequence<int, kLayer...> /*layers*/) {
    (blur_row<kLayer>(row), ...);
  }

  template <int kLayer>
  HWY_FLATTEN void blur_row(int row) {
    const float* const columns = columns_[row % kBandRows][kLayer] + kMaxRadius / kPhases;
    const int pitch = padded_pitch();
    const int lanes = width_ / kPhases;
    for (int lane = 0; lane < lanes; lane += kLanes) {
      const auto weight = [](int k) { return splat(kBlurs<kBase>.weights[kLayer][k]); };
      const auto at = [&](int k) {
        return bundle_of<kPhases>(
            [&](int phase) { return load(columns + in_planes(phase + k, pitch) + lane); });
      };
      const Group blurred = blur(kBlurs<kBase>.radius[kLayer], weight, at);
      for (int phase = 0; phase < kPhases; ++phase) {
        const int place = phase * kPitch + lane;
        if constexpr (kLayer > 0) {
          store(blurred.parts[phase] - load(&layer_[place]), &dog_[row % 3][kLayer - 1][place]);
        }
        if constexpr (kLayer + 1 < kLayers) {
          store(blurred.parts[phase], &layer_[place]);
        }
      }
    }
    if (row < kTileHeight) {
      store_layer(kLayer, top_ + row);
    }
  }

  /// Two columns give a word of a stored layer, or a float of the next octave's base.
  void store_layer(int layer, int y) const {
    const int pairs = stored_width_ / 2;
    const auto phase_at = [&](int phase, int pair) { return load(&layer_[phase * kPitch + pair / 2]); };
    if (layer < kIntervals) {
      auto* out = reinterpret_cast<std::int32_t*>(op_.layer(octave_, layer).row(y, frame_) + left_);
      for (int pair = 0; pair < pairs; pair += 2 * kLanes) {
        const auto bits = [&](int phase) {
          return hn::BitCast(IntTag(), to_stored_bits(phase_at(phase, pair)));
        };
        const auto word = [&](int phase) {
          return (bits(phase) & hn::Set(IntTag(), 0xFFFF)) | hn::ShiftLeft<16>(bits(phase + 1));
        };
        store_zipped(word(0), word(2), IntTag(), out + pair, pairs - pair);
      }
    } else if (layer == kIntervals && y % 2 == 0 && octave_ + 1 < op_.octave_count) {
      float* out = op_.base(octave_ + 1).row(y / 2, frame_) + left_ / 2;
      for (int pair = 0; pair < pairs; pair += 2 * kLanes) {
        store_zipped(phase_at(0, pair), phase_at(2, pair), FloatTag(), out + pair, pairs - pair);
      }
    }
  }

  /// For each sample of the middle row, the largest magnitude among the three rows and layers around it, or
  /// the least contrast.
  HWY_FLATTEN void find_rivals() {
    const Floats contrast = splat(op_.contrast);
    const int lanes = width_ / kPhases;
    for (int phase = 0; phase < kPhases; ++phase) {
      for (int at = phase * kPitch; at < phase * kPitch + lanes; at += kLanes) {
        Floats largest[kLayers - 1];
        for (int layer = 0; layer < kLayers - 1; ++layer) {
          const auto magnitude = [&](int row) { return hn::Abs(load(&dog_[row][layer][at])); };
          largest[layer] = hn::Max(hn::Max(magnitude(0), magnitude(1)), magnitude(2));
        }
        for (int i = 0; i < kIntervals; ++i) {
          const Floats* layers = largest + i;
          store(hn::Max(hn::Max(layers[0], layers[1]), hn::Max(layers[2], contrast)), &rivals_[i][at]);
        }
      }
    }
  }

  /// Lists the lanes in which a sample has no larger rival around it, and returns their number. An entry is
  /// the lane's place among the row's layers, above a bit for each such phase.
  HWY_FLATTEN int list_unbeaten(int row, std::int32_t* list) const {
    const int lanes = width_ / kPhases;
    int count = 0;
    for (int layer = 1; layer <= kIntervals; ++layer) {
      for (int lane = 0; lane < lanes; lane += kLanes) {
        const auto rival = [&](int x) { return load(&rivals_[layer - 1][in_planes(x, kPitch) + lane]); };
        Ints bits = hn::Zero(IntTag());
        UNROLL
        for (int phase = 0; phase < kPhases; ++phase) {
          const auto is_unbeaten = hn::Abs(load(&dog_[row % 3][layer][phase * kPitch + lane])) >=
                                   hn::Max(hn::Max(rival(phase - 1), rival(phase)), rival(phase + 1));
          bits |= hn::IfThenElseZero(hn::RebindMask(IntTag(), is_unbeaten), hn::Set(IntTag(), 1 << phase));
        }
        const auto has_any = bits > hn::Zero(IntTag());
        const Ints places = hn::Iota(IntTag(), 0) + hn::Set(IntTag(), layer * kPitch + lane);
        hn::StoreU(hn::Compress(hn::ShiftLeft<kPhases>(places) | bits, has_any), IntTag(), list + count);
        count += static_cast<int>(hn::CountTrue(IntTag(), has_any));
      }
    }
    return count;
  }

  /// Vectors find the few samples that nothing around them beats. Ties and the fit are left to the shared
  /// math.
  void find_peaks(int row) {
    find_rivals();
    std::int32_t unbeaten[kIntervals * kPitch + kLanes];
    const int count = list_unbeaten(row, unbeaten);

    const float* const rows[3] = {dog_[(row + 2) % 3][0], dog_[row % 3][0], dog_[(row + 1) % 3][0]};
    const int first = std::max(1, kBorder - left_);
    const int end = std::min(stored_width_ + 1, size_.width - kBorder - left_);
    for (const unsigned entry : std::span(unbeaten, count)) {
      const int layer = (entry >> kPhases) / kPitch;
      const int lane = (entry >> kPhases) % kPitch;
      for (unsigned phases = entry % (1 << kPhases); phases != 0; phases &= phases - 1) {
        const int x = kPhases * lane + std::countr_zero(phases);
        const auto dog = [&](int dx, int dy, int ds) {
          return rows[1 + dy][(layer + ds) * kPhases * kPitch + in_planes(x + dx, kPitch)];
        };
        const Site site{octave_, layer, left_ + x, top_ + row};
        if (x >= first && x < end && is_peak(dog) && fit_peak(op_, site, dog, found_[found_count_])) {
          ++found_count_;
        }
        if (found_count_ == kFoundCapacity) {
          hand_in_candidates();
        }
      }
    }
  }

  void hand_in_candidates() {
    const int start = std::atomic_ref(op_.tally[frame_]->candidates).fetch_add(found_count_);
    if (start + found_count_ <= op_.capacity) {
      std::copy_n(found_, found_count_, op_.candidates[frame_] + start);
    }
    found_count_ = 0;
  }

  static constexpr int kPitch = kMostWidth / kPhases + 16;  ///< Of the planes after the horizontal pass.
  static constexpr int kFoundCapacity = 64;

  const Sift& op_;
  const int frame_;
  const int octave_;
  const Size size_;
  const int left_;
  const int top_;
  const bool is_last_;
  const int stored_width_;
  const int width_;  ///< That is blurred: whole groups.
  const int height_;

  alignas(64) float base_[kTileHeight + 2 + 2 * kMaxRadius][kPaddedWidth];
  alignas(64) float columns_[kBandRows][kLayers][kPaddedWidth];  ///< After the vertical pass.
  alignas(64) float layer_[kPhases * kPitch];                ///< One row of the layer that was blurred last.
  alignas(64) float dog_[3][kLayers - 1][kPhases * kPitch];  ///< The last three rows.
  alignas(64) float rivals_[kIntervals][kPhases * kPitch];
  Candidate found_[kFoundCapacity];
  int found_count_ = 0;
};

}  // namespace

void detect_octave(const Sift& op, int frame, int octave) {
  const Size size = op.octaves[octave].size;
  const int across = tiles_across(op.octaves[octave]);
  for_each_item(1, across * divide_up(size.height, kTileHeight), 1, [&](int /*only*/, int tile) {
    const int left = tile % across * kTileWidth;
    const int top = tile / across * kTileHeight;
    if (octave > 0) {
      Tile<Base::kHalved>(op, frame, octave, left, top).run();
    } else if (op.upscale) {
      Tile<Base::kDoubled>(op, frame, octave, left, top).run();
    } else {
      Tile<Base::kGray>(op, frame, octave, left, top).run();
    }
  });
}

}  // namespace skysift::sift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift::sift {

HWY_EXPORT(detect_octave);

void detect_on_cpu(const Sift& op, int frame, int octave) {
  HWY_DYNAMIC_DISPATCH(detect_octave)(op, frame, octave);
}

}  // namespace skysift::sift
#endif
