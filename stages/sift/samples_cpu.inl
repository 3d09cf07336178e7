// Reading a patch from a layer. Include this inside Highway's namespace for an instruction set.
//
// On many processors gather instructions would take longer than all the rest, so nothing here uses them.

#include "stages/cpu/vectors.inl"
// These need the vectors.
#include "stages/cpu/pixel_words.inl"
#include "stages/sift/patch.inl"

inline constexpr int kSamples = kPatchSide * kPatchSide;

HWY_INLINE Floats columns_from(int first) {
  return to_floats(hn::Iota(IntTag(), 0) + hn::Set(IntTag(), first));
}

HWY_INLINE Floats low_half(Ints word) {
  return to_floats(word & hn::Set(IntTag(), 0xFFFF));
}

/// A pixel, and its right neighbour in the high half.
HWY_INLINE std::int32_t word_at(const std::uint16_t* pixels) {
  std::int32_t word = 0;
  std::memcpy(&word, pixels, sizeof(word));
  asm("" : "+r"(word));  // Else the compiler builds vectors lane by lane, which is slower than storing words.
  return word;
}

/// Picks a pixel for each lane from the next 4 * kLanes of a row. Past a layer's end, it reads scratch memory
/// that no lane picks.
class RowPicker {
 public:
  explicit HWY_INLINE RowPicker(Ints columns)
      : words_(hn::IndicesFromVec(IntTag(), hn::ShiftRight<1>(columns) & hn::Set(IntTag(), kLanes - 1))),
        shifts_(hn::ShiftLeft<4>(columns & hn::Set(IntTag(), 1))),
        is_near_(columns < hn::Set(IntTag(), 2 * kLanes)) {}

  [[nodiscard]] HWY_INLINE Floats from(const std::uint16_t* pixels) const {
    const auto pick = [&](int first) {
      return hn::TableLookupLanes(load_words(reinterpret_cast<const std::uint8_t*>(pixels + first)), words_);
    };
    return low_half(hn::IfThenElse(is_near_, pick(0), pick(2 * kLanes)) >> shifts_);
  }

 private:
  decltype(hn::IndicesFromVec(IntTag(), Ints())) words_;
  Ints shifts_;
  hn::Mask<IntTag> is_near_;
};

/// A patch's samples. The gradients of the last column are meaningless, and get no weight.
class Samples {
 public:
  /// For an orientation patch, whose rows run along the layer's. Its samples are at most 3.3 pixels apart, so
  /// a RowPicker reaches those of a vector.
  HWY_INLINE void take_upright(View<std::uint16_t> layer, int frame, const Patch& patch) {
    for (int column = 0; column < kPatchSide; column += kLanes) {
      const Ints lefts = to_ints(corner_of(patch, layer.size, column, 0).x);
      const int first = hn::GetLane(lefts);
      const RowPicker left(lefts - hn::Set(IntTag(), first));
      const RowPicker right(lefts - hn::Set(IntTag(), first - 1));
      const std::uint16_t* pixels = layer.row(0, frame) + first;
      const auto fetch = [&](Floats /*x*/, Floats y) {
        const std::uint16_t* upper = pixels + static_cast<std::ptrdiff_t>(hn::GetLane(y)) * layer.pitch;
        const std::uint16_t* lower = upper + layer.pitch;
        return Quad<Floats>{left.from(upper), right.from(upper), left.from(lower), right.from(lower)};
      };
      UNROLL
      for (int row = 0; row < kPatchSide; ++row) {
        store(sample_patch(patch, layer.size, columns_from(column), row, fetch),
              &values_[row * kPatchSide + column]);
      }
    }
    values_[kSamples] = 0;
  }

  /// For any patch. It lists the places of the pixels, reads them one by one, and then mixes them.
  HWY_INLINE void take_turned(View<std::uint16_t> layer, int frame, const Patch& patch) {
    // Places count from a row near the patch, so that they are small enough to be exact as floats.
    const int top = clamp_to(static_cast<int>(patch.y) - kMaxReach, 0, layer.size.height - 1);
    alignas(64) std::int32_t places[kSamples];
    UNROLL
    for (int i = 0; i < kSamples; i += kLanes) {
      const Corner corner = corner_of(patch, layer.size, i % kPatchSide, i / kPatchSide);
      const Floats rows = corner.y - splat(static_cast<float>(top));
      hn::Store(to_ints(hn::MulAdd(rows, splat(static_cast<float>(layer.pitch)), corner.x)), IntTag(),
                places + i);
    }

    alignas(64) std::int32_t above[kSamples];
    alignas(64) std::int32_t below[kSamples];
    const std::uint16_t* upper = layer.row(top, frame);
    const std::uint16_t* lower = upper + layer.pitch;
    UNROLL
    for (int i = 0; i < kSamples; ++i) {
      const int place = places[i];
      above[i] = word_at(upper + place);
      below[i] = word_at(lower + place);
    }

    UNROLL
    for (int i = 0; i < kSamples; i += kLanes) {
      const auto fetch = [&](Floats /*x*/, Floats /*y*/) {
        const Ints first = hn::Load(IntTag(), above + i);
        const Ints second = hn::Load(IntTag(), below + i);
        return Quad<Floats>{low_half(first), low_half(hn::ShiftRight<16>(first)), low_half(second),
                            low_half(hn::ShiftRight<16>(second))};
      };
      store(sample_patch(patch, layer.size, columns_from(i % kPatchSide), i / kPatchSide, fetch),
            &values_[i]);
    }
    values_[kSamples] = 0;
  }

  [[nodiscard]] HWY_INLINE Gradient<Floats> gradients(int row, int column) const {
    const float* at = &values_[row * kPatchSide + column];
    return gradient_of(
        Quad<Floats>{load(at), load(at + 1), load(at + kPatchSide), load(at + kPatchSide + 1)});
  }

 private:
  /// No sample is this many pixels from its patch's centre.
  static constexpr int kMaxReach = 64;

  struct Corner {
    Floats x, y;
  };

  /// Where `sample_patch` will fetch the samples of a row from `column` on.
  static HWY_INLINE Corner corner_of(const Patch& patch, Size layer, int column, int row) {
    Corner corner;
    sample_patch(patch, layer, columns_from(column), row, [&](Floats x, Floats y) {
      corner = {x, y};
      return Quad<Floats>{x, x, x, x};
    });
    return corner;
  }

  alignas(64) float values_[kSamples + 1];
};
