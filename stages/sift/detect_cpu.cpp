#include <algorithm>
#include <atomic>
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
#include "stages/scale_space/blur.inl"
#include "stages/sift/layers.inl"

// A tile stores the layers of kTileWidth x kTileHeight pixels, and seeks peaks in the same area moved one
// pixel right and down. So it blurs two more rows, and a vector's worth of columns more.
constexpr int kTileWidth = 496;
constexpr int kTileHeight = 62;
constexpr int kBlurredWidth = kTileWidth + 16;
constexpr int kPaddedWidth = kBlurredWidth + 2 * kMaxRadius;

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
        width_(std::min(kBlurredWidth, op.octaves[octave].pitch - left)),
        height_(std::min(kTileHeight + 2, size_.height - top)) {}

  void run() {
    for (int row = -kMaxRadius; row < kMaxRadius; ++row) {
      load_base(row);
    }
    for (int row = 0; row < height_; ++row) {
      load_base(row + kMaxRadius);
      blur_columns(row);
      blur_rows(row, std::make_integer_sequence<int, kLayers>());
      const int y = top_ + row - 1;
      if (row >= 2 && y >= kBorder && y < size_.height - kBorder) {
        find_peaks(row - 1);
      }
    }
    hand_in_candidates();
  }

 private:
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
    float* padded = base_[kMaxRadius + row];
    const int origin = left_ - kMaxRadius;
    const int first = std::max(origin, 0);
    const int last = std::min(left_ + width_ + kMaxRadius, size_.width);
    read_base(clamp_to(top_ + row, 0, size_.height - 1), first, last, padded + (first - origin));
    std::fill(padded, padded + (first - origin), padded[first - origin]);
    std::fill(padded + (last - origin), padded + width_ + 2 * kMaxRadius, padded[last - origin - 1]);
  }

  void blur_columns(int row) {
    const int width = width_ + 2 * kMaxRadius;
    for (int x = 0; x < width; x += kLanes) {
      Floats layers[kLayers];
      const auto at = [&](int k) { return load(&base_[kMaxRadius + row + k][x]); };
      blur_all_layers<kBase>(at, layers);
      for (int layer = 0; layer < kLayers; ++layer) {
        store(layers[layer], &columns_[layer][x]);
      }
    }
  }

  template <int... kLayer>
  void blur_rows(int row, std::integer_sequence<int, kLayer...> /*layers*/) {
    (blur_row<kLayer>(row), ...);
  }

  template <int kLayer>
  void blur_row(int row) {
    constexpr int kRadius = kBlurs<kBase>.radius[kLayer];
    Floats weights[kRadius + 1];
    for (int k = 0; k <= kRadius; ++k) {
      weights[k] = splat(kBlurs<kBase>.weights[kLayer][k]);
    }
    const int width = width_;
    for (int x = 0; x < width; x += kLanes) {
      const float* centre = &columns_[kLayer][kMaxRadius + x];
      const Floats blurred = blur(
          kRadius, [&](int k) { return weights[k]; }, [&](int k) { return load(centre + k); });
      if constexpr (kLayer > 0) {
        store(blurred - load(&layer_[x]), &dog_[row % 3][kLayer - 1][x]);
      }
      store(blurred, &layer_[x]);
    }
    if (row < kTileHeight) {
      store_layer(kLayer, top_ + row);
    }
  }

  void store_layer(int layer, int y) const {
    const int width = std::min(width_, kTileWidth);
    if (layer < kIntervals) {
      std::uint16_t* out = op_.layer(octave_, layer).row(y, frame_) + left_;
      const hn::Rebind<std::uint16_t, FloatTag> stored_tag;
      for (int x = 0; x < width; x += kLanes) {
        const auto bits = hn::BitCast(hn::RebindToUnsigned<FloatTag>(), to_stored_bits(load(&layer_[x])));
        hn::StoreU(hn::TruncateTo(stored_tag, bits), stored_tag, out + x);
      }
    } else if (layer == kIntervals && y % 2 == 0 && octave_ + 1 < op_.octave_count) {
      float* HWY_RESTRICT out = op_.base(octave_ + 1).row(y / 2, frame_) + left_ / 2;
      for (std::ptrdiff_t x = 0; x < width / 2; ++x) {
        out[x] = layer_[2 * x];
      }
    }
  }

  /// Few samples beat their six nearest neighbours, so that test runs on vectors, and the rest on those few.
  void find_peaks(int row) {
    const float* const rows[3] = {dog_[(row + 2) % 3][0], dog_[row % 3][0], dog_[(row + 1) % 3][0]};
    const int first = std::max(1, kBorder - left_);
    const int last = std::min(kTileWidth + 1, size_.width - kBorder - left_);
    const Floats contrast = splat(op_.contrast);

    std::int32_t survivors[kIntervals * kBlurredWidth + kLanes];
    std::size_t count = 0;
    for (int layer = 1; layer <= kIntervals; ++layer) {
      for (int x = 0; x < last; x += kLanes) {
        const int at = layer * kDogPitch + x;
        const auto magnitude = [&](int dy, int offset) { return hn::Abs(load(rows[1 + dy] + at + offset)); };
        const Floats in_plane =
            hn::Max(hn::Max(magnitude(0, -1), magnitude(0, 1)), hn::Max(magnitude(-1, 0), magnitude(1, 0)));
        const Floats rivals =
            hn::Max(hn::Max(magnitude(0, -kDogPitch), magnitude(0, kDogPitch)), hn::Max(in_plane, contrast));
        const auto survives = hn::RebindMask(IntTag(), magnitude(0, 0) >= rivals);
        const Ints places = hn::Iota(IntTag(), at);
        hn::StoreU(hn::Compress(places, survives), IntTag(), survivors + count);
        count += hn::CountTrue(IntTag(), survives);
      }
    }

    for (std::size_t i = 0; i < count; ++i) {
      const int at = survivors[i];
      const int x = at % kDogPitch;
      const auto dog = [&](int dx, int dy, int ds) { return rows[1 + dy][at + ds * kDogPitch + dx]; };
      const Site site{octave_, at / kDogPitch, left_ + x, top_ + row};
      if (x >= first && x < last && is_peak(dog) && fit_peak(op_, site, dog, found_[found_count_])) {
        ++found_count_;
      }
      if (found_count_ == kFoundCapacity) {
        hand_in_candidates();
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

  static constexpr int kDogPitch = kBlurredWidth + 16;
  static constexpr int kFoundCapacity = 64;

  const Sift& op_;
  const int frame_;
  const int octave_;
  const Size size_;
  const int left_;
  const int top_;
  const int width_;
  const int height_;

  alignas(64) float base_[kTileHeight + 2 + 2 * kMaxRadius][kPaddedWidth];
  alignas(64) float columns_[kLayers][kPaddedWidth];  ///< One row of each layer, after the vertical pass.
  alignas(64) float layer_[kBlurredWidth];            ///< One row of the layer that was blurred last.
  alignas(64) float dog_[3][kLayers - 1][kDogPitch];  ///< The last three rows.
  Candidate found_[kFoundCapacity];
  int found_count_ = 0;
};

}  // namespace

void detect_octave(const Sift& op, int frames, int octave) {
  const Size size = op.octaves[octave].size;
  const int across = divide_up(size.width, kTileWidth);
  for_each_item(frames, across * divide_up(size.height, kTileHeight), 1, [&](int frame, int tile) {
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

void detect_on_cpu(const Sift& op, int frames, int octave) {
  HWY_DYNAMIC_DISPATCH(detect_octave)(op, frames, octave);
}

}  // namespace skysift::sift
#endif
