// Gives the CPU's kernels rows that run along the memory, however a picture is turned. Include this inside
// Highway's namespace for an instruction set.

struct Area {
  int left, top;
  Size size;
};

/// Only a transposed plane needs more than one row at a time.
inline constexpr Size kLargestTile{2048, 32};

/// Calls `work(frame, area)` for tiles that cover `size`, on all cores. Their left edges are even. An
/// UprightTile can hold `block` samples of `plane` for each of a tile's pixels.
template <class Work>
void for_each_tile(Size size, const UprightPlane& plane, Size block, int frames, const Work& work) {
  const int widest = kLargestTile.width / block.width;
  const int height = plane.is_transposed ? kLargestTile.height / block.height : 1;
  const int width = round_up(divide_up(size.width, divide_up(size.width, widest)), 16);
  for_each_item(
      frames, divide_up(size.height, height), divide_up(kRowGrain, height), [&](int frame, int band) {
        const int top = band * height;
        for (int left = 0; left < size.width; left += width) {
          work(frame,
               Area{left, top, {std::min(width, size.width - left), std::min(height, size.height - top)}});
        }
      });
}

/// An area of a plane, upright. It is only copied if its rows do not run along the memory already.
template <class Sample>
class UprightTile {
 public:
  UprightTile(const Sample* samples, const UprightPlane& plane, const Area& area)
      : plane_(plane),
        size_(area.size),
        from_(samples + plane.index_of(area.left, area.top)),
        first_(from_),
        pitch_(plane.step_y) {
    if (plane.step_x == 1) {
      return;
    }
    first_ = copy_;
    pitch_ = kLargestTile.width + kPadding;
    if (!transpose(from_, plane, area.size)) {
      for (int y = 0; y < area.size.height; ++y) {
        in_whole_vectors(area.size.width, [&](int first, int end) {
          copy_row(from_ + std::ptrdiff_t{y} * plane.step_y, plane.step_x, first, end, copy_ + y * pitch_);
        });
      }
    }
  }
  UprightTile(const UprightTile&) = delete;
  UprightTile& operator=(const UprightTile&) = delete;

  [[nodiscard]] const Sample* row(int y) const { return first_ + y * pitch_; }

  /// The core does not foresee the reads of a transposed plane. Called once for each row, this asks for those
  /// of the tiles below, while that row is worked on.
  void read_ahead(int y) const {
    if (plane_.is_transposed) {
      const Sample* below = from_ + std::ptrdiff_t{kSamplesAhead} * plane_.step_y;
      for (std::ptrdiff_t x = y; x < size_.width; x += size_.height) {
        __builtin_prefetch(below + x * plane_.step_x, 0, 2);
      }
    }
  }

 private:
  static constexpr int kPadding = 64;  ///< Or all rows would fall into the same sets of the cache.
  static constexpr int kSamplesAhead = 2 * kLargestTile.height - 1;
  static constexpr int kBlockBytes = 16;

  static HWY_NOINLINE HWY_FLATTEN void copy_row(const Sample* from, std::ptrdiff_t step, int first, int end,
                                                Sample* HWY_RESTRICT to) {
    const auto copy_by = [&](std::ptrdiff_t known_step) {
      for (std::ptrdiff_t x = first; x < end; ++x) {
        to[x] = from[x * known_step];
      }
    };
    // The compiler vectorises the loop if it knows the step: that of a mirror, or of paired chroma.
    if (step == -1) {
      copy_by(-1);
    } else if (step == 2) {
      copy_by(2);
    } else {
      copy_by(step);
    }
  }

  /// False if vectors are of no use for this plane or size.
  bool transpose([[maybe_unused]] const Sample* from, [[maybe_unused]] const UprightPlane& plane,
                 [[maybe_unused]] Size size) {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (std::is_integral_v<Sample>) {
      constexpr int kRows = kBlockBytes / sizeof(Sample);
      constexpr int kColumns = static_cast<int>(MaxLanes(hwy::HWY_NAMESPACE::ScalableTag<Sample>()));
      if (std::abs(plane.step_y) != 1 || size.width < kColumns || size.height < kRows) {
        return false;
      }
      // The last blocks overlap the ones before them.
      for (int left = 0; left < size.width; left += kColumns) {
        const std::ptrdiff_t x = std::min(left, size.width - kColumns);
        const Sample* column = from + x * plane.step_x;
        for (int top = 0; top < size.height; top += kRows) {
          // The row that comes first in the memory.
          const std::ptrdiff_t y = std::min(top, size.height - kRows) + (plane.step_y < 0 ? kRows - 1 : 0);
          transpose_blocks<kRows>(column + y * plane.step_y, plane.step_x, copy_ + y * pitch_ + x,
                                  pitch_ * plane.step_y);
        }
      }
      return true;
    }
#endif
    return false;
  }

#if HWY_TARGET != HWY_SCALAR
  /// A vector whose blocks lie `step` samples apart in the memory.
  template <class Tag>
  static HWY_INLINE auto load_blocks(Tag tag, const Sample* first, std::ptrdiff_t step) {
    constexpr int kBlocks = MaxLanes(Tag()) * sizeof(Sample) / kBlockBytes;
    if constexpr (kBlocks == 1) {
      return LoadU(tag, first);
    } else {
      const hwy::HWY_NAMESPACE::Half<Tag> half;
      return Combine(tag, load_blocks(half, first + kBlocks / 2 * step, step),
                     load_blocks(half, first, step));
    }
  }

  /// Turns a block from each of a vector's worth of stored rows into kRows vectors.
  template <int kRows>
  static HWY_INLINE void transpose_blocks(const Sample* from, std::ptrdiff_t from_pitch, Sample* to,
                                          std::ptrdiff_t to_pitch) {
    const hwy::HWY_NAMESPACE::ScalableTag<Sample> tag;
    using Vector = decltype(Zero(tag));
    Vector rows[kRows];
    UNROLL
    for (int row = 0; row < kRows; ++row) {
      rows[row] = load_blocks(tag, from + row * from_pitch, kRows * from_pitch);
    }
    constexpr int kRounds = std::countr_zero(unsigned{kRows});
    UNROLL
    for (int round = 0; round < kRounds; ++round) {
      Vector mixed[kRows];
      UNROLL
      for (int row = 0; row < kRows / 2; ++row) {
        mixed[2 * row] = InterleaveLower(tag, rows[row], rows[row + kRows / 2]);
        mixed[2 * row + 1] = InterleaveUpper(tag, rows[row], rows[row + kRows / 2]);
      }
      UNROLL
      for (int row = 0; row < kRows; ++row) {
        rows[row] = mixed[row];
      }
    }
    UNROLL
    for (int row = 0; row < kRows; ++row) {
      StoreU(rows[row], tag, to + row * to_pitch);
    }
  }
#endif

  UprightPlane plane_;
  Size size_;
  const Sample* from_;
  const Sample* first_;
  std::ptrdiff_t pitch_;
  alignas(64) Sample copy_[(kLargestTile.width + kPadding) * kLargestTile.height];
};
