// `sample_image` for a vector of positions, in gray and colour images. Include this inside Highway's
// namespace for an instruction set, after stages/cpu/pixel_words.inl.

#include "stages/fields/sampling.inl"

/// Samples in three steps. One after the other they make too long a chain for a core to overlap, so each
/// should have a loop of its own.
///
/// Gathers are slow, and a smooth field keeps a vector's taps close together. So where it can, this loads a
/// window of a few rows, and shuffles.
template <class Pixel, Sampling kSampling>
class LaneSampler {
  using WordTag = hn::RebindToUnsigned<FloatTag>;
  /// Each lane has a pixel in its low bytes, and anything above it.
  using Words = hn::Vec<WordTag>;

 public:
  struct Places {
    Floats u, v;   ///< To the right of the top left tap, and below it.
    Ints shown;    ///< The bits of a pixel, or 0 where there is nothing to read.
    Ints offsets;  ///< Of that tap, in bytes: in its row of the window, or in the image if there is none.
    Ints rows;     ///< In the window.
    int window;    ///< Where it starts in the image, or kNoWindow.
  };

  /// Top left, top right, bottom left and bottom right. Those without a weight may be any pixel.
  struct Corners {
    Words a, b, c, d;
  };

  LaneSampler(Size size, int pitch)
      : size_(size),
        row_bytes_(pitch * kPixelBytes),
        last_word_((size.height - 1) * row_bytes_ + size.width * kPixelBytes - kWordBytes) {}

  /// An image of fewer bytes than a word needs `sample_image`.
  [[nodiscard]] bool is_usable() const { return last_word_ >= 0; }

  HWY_INLINE void locate(Floats x, Floats y, Places& places) const {
    const auto exists = hn::And(is_within(x, size_.width), is_within(y, size_.height));
    x = hn::IfThenElseZero(exists, x);
    y = hn::IfThenElseZero(exists, y);
    const Floats column = hn::Floor(x);
    const Floats row = hn::Floor(y);
    places.u = x - column;
    places.v = y - row;
    places.shown = hn::IfThenElseZero(hn::RebindMask(IntTag(), exists), ints((1 << 8 * kPixelBytes) - 1));

    const Ints left = whole(column * splat(kPixelBytes));
    const Ints top = whole(row);
    places.offsets = top * ints(row_bytes_) + left;
    places.window = kNoWindow;
    if constexpr (kSampling != Sampling::kFloor) {  // One gather costs less than a window.
      find_window(left, top, places);
    }
  }

  HWY_INLINE void read(const std::uint8_t* image, const Places& places, Corners& taps) const {
    if (kSampling == Sampling::kFloor || places.window == kNoWindow) {
      gather(image, places, taps);
      return;
    }
    // The next rows of a warp mostly read just below this one.
    __builtin_prefetch(image + std::min(places.window + kRowsAhead * row_bytes_, last_word_), 0, 2);
    const std::uint8_t* window = image + places.window;
    read_column(window, places.offsets, places.rows, taps.a, taps.c);
    if constexpr (kPixelBytes > 2) {
      read_column(window, places.offsets + ints(kPixelBytes), places.rows, taps.b, taps.d);
    }
  }

  /// The pixels, as `store_pixels` takes them.
  static HWY_INLINE Ints combine(const Places& places, const Corners& taps) {
    return hn::And(hn::BitCast(IntTag(), mix(taps, places.u, places.v)), places.shown);
  }

 private:
  static constexpr int kPixelBytes = sizeof(Pixel);
  static constexpr int kLevelMask = kPixelBytes == 2 ? 0xFFFF : 0xFF;
  static constexpr int kWordBytes = sizeof(std::uint32_t);
  static constexpr int kWindowBytes = kLanes * kWordBytes;
  static constexpr int kWindowRows = 4;
  static constexpr int kRowsAhead = 6;
  static constexpr int kNoWindow = -1;

  static HWY_INLINE Ints ints(int value) { return hn::Set(IntTag(), value); }

  /// Of a whole number under 2^23. Highway's conversion takes longer, since it minds overflow.
  static HWY_INLINE Ints whole(Floats value) {
    return hn::And(hn::BitCast(IntTag(), value + splat(0x1p23F)), ints(0x7FFFFF));
  }

  static HWY_INLINE hn::Mask<FloatTag> is_within(Floats position, int side) {
    const auto end = static_cast<float>(side);
    return hn::And(position >= splat(0),
                   kSampling == Sampling::kFloor ? position < splat(end) : position <= splat(end - 1));
  }

  static HWY_INLINE Words drop_bytes(Words words, Ints count) {
    return words >> hn::BitCast(WordTag(), hn::ShiftLeft<3>(count));
  }

  /// `left` counts bytes.
  HWY_INLINE void find_window(Ints left, Ints top, Places& places) const {
    const Ints other_end = hn::Reverse(IntTag(), top);
    // A level line may waver both ways.
    const int first_row =
        std::max(hn::GetLane(hn::Min(hn::Min(top, other_end), hn::Max(top, other_end) - ints(1))), 0);
    const int first_byte = hn::GetLane(hn::Min(left, hn::Reverse(IntTag(), left)));
    const Ints rows = top - ints(first_row);
    const Ints offsets = left - ints(first_byte);
    const Ints room = hn::Or(ints(kWindowRows - 2) - rows, ints(kWindowBytes - 1 - kPixelBytes) - offsets);
    const int window = first_row * row_bytes_ + first_byte;
    if (hn::AllFalse(IntTag(), hn::Or(hn::Or(rows, offsets), room) < ints(0)) &&
        window + (kWindowRows - 1) * row_bytes_ + kWindowBytes <= last_word_) {
      places.rows = rows;
      places.offsets = offsets;
      places.window = window;
    }
  }

  /// The words at `offsets` in `rows` of a window, and below them.
  HWY_INLINE void read_column(const std::uint8_t* window, Ints offsets, Ints rows, Words& upper_taps,
                              Words& lower_taps) const {
    // A word that begins on an even byte holds a whole colour pixel, or two gray ones.
    const auto indices = hn::IndicesFromVec(WordTag(), hn::ShiftRight<2>(offsets));
    const auto is_between_words = hn::RebindMask(WordTag(), hn::TestBit(offsets, ints(2)));
    const auto shuffled = [&](const std::uint8_t* from) {
      return hn::TableLookupLanes(hn::BitCast(WordTag(), load_words(from)), indices);
    };
    Words words[kWindowRows];
    UNROLL
    for (int row = 0; row < kWindowRows; ++row, window += row_bytes_) {
      words[row] = hn::IfThenElse(is_between_words, shuffled(window + 2), shuffled(window));
    }
    Words upper = words[0];
    Words lower = words[1];
    UNROLL
    for (int row = 1; row < kWindowRows - 1; ++row) {
      const auto is_here = hn::RebindMask(WordTag(), rows == ints(row));
      upper = hn::IfThenElse(is_here, words[row], upper);
      lower = hn::IfThenElse(is_here, words[row + 1], lower);
    }
    upper_taps = kPixelBytes == 2 ? upper : drop_bytes(upper, hn::And(offsets, ints(1)));
    lower_taps = kPixelBytes == 2 ? lower : drop_bytes(lower, hn::And(offsets, ints(1)));
  }

  HWY_INLINE void gather(const std::uint8_t* image, const Places& places, Corners& taps) const {
    const auto words_at = [&](Ints offsets) {
      // A word that would end past the image is read from further back.
      const Ints starts = hn::Min(offsets, ints(last_word_));
      return drop_bytes(hn::GatherOffset(WordTag(), reinterpret_cast<const std::uint32_t*>(image), starts),
                        offsets - starts);
    };
    const auto step_if = [](Floats fraction, int step) {
      return hn::IfThenElseZero(hn::RebindMask(IntTag(), fraction > splat(0)), ints(step));
    };
    const Ints upper = places.offsets;
    // A gather waits for each cache miss in turn.
    __builtin_prefetch(image + std::min(hn::GetLane(upper) + kRowsAhead * row_bytes_, last_word_), 0, 2);
    taps.a = words_at(upper);
    if constexpr (kSampling != Sampling::kFloor) {
      const Ints lower = upper + step_if(places.v, row_bytes_);
      taps.c = words_at(lower);
      if constexpr (kPixelBytes > 2) {
        const Ints right = step_if(places.u, kPixelBytes);
        taps.b = words_at(upper + right);
        taps.d = words_at(lower + right);
      }
    }
  }

  template <int kChannel>
  static HWY_INLINE Floats channel(Words words) {
    return to_floats(hn::And(hn::BitCast(IntTag(), hn::ShiftRight<8 * kChannel>(words)), ints(kLevelMask)));
  }

  template <int kChannel>
  static HWY_INLINE Words blend_channel(const Corners& taps, Floats u, Floats v) {
    // The sum has the nearest whole number in its last bits.
    const Floats rounded =
        splat(0x1p23F) + bilinear_blend(channel<kChannel>(taps.a), channel<kChannel>(taps.b),
                                        channel<kChannel>(taps.c), channel<kChannel>(taps.d), u, v);
    return hn::ShiftLeft<8 * kChannel>(hn::BitCast(WordTag(), rounded));
  }

  static HWY_INLINE Words mix(const Corners& read, Floats u, Floats v) {
    if constexpr (kSampling == Sampling::kFloor) {
      return read.a;
    } else if constexpr (kPixelBytes > 2) {
      return blend_channel<0>(read, u, v) | blend_channel<1>(read, u, v) | blend_channel<2>(read, u, v);
    } else {
      // The right taps came in the words of the left ones.
      const Corners taps{read.a, hn::ShiftRight<8 * kPixelBytes>(read.a), read.c,
                         hn::ShiftRight<8 * kPixelBytes>(read.c)};
      const auto and_if = [](Floats fraction, Words first, Words second) {
        return hn::IfThenElse(hn::RebindMask(WordTag(), fraction > splat(0)), first & second, first);
      };
      return kSampling == Sampling::kAlpha ? and_if(v, and_if(u, taps.a, taps.b), and_if(u, taps.c, taps.d))
                                           : blend_channel<0>(taps, u, v);
    }
  }

  Size size_;
  int row_bytes_;
  int last_word_;  ///< Where the image's last word starts, in bytes.
};
