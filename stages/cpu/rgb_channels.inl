// Include this inside Highway's namespace for an instruction set.

/// A stretch of a row with its channels apart. Compilers vectorise plain loops over these well, and over
/// pixels of three bytes badly.
struct RgbChannels {
  static constexpr int kPixels = 2048;
  static constexpr hwy::HWY_NAMESPACE::ScalableTag<std::uint8_t> kBytes{};
  static constexpr int kStep = static_cast<int>(MaxLanes(kBytes));

  alignas(64) std::uint8_t r[kPixels];
  alignas(64) std::uint8_t g[kPixels];
  alignas(64) std::uint8_t b[kPixels];

  // The last vector overlaps the one before it.

  HWY_INLINE void split(const std::uint8_t* pixels, int count) {
    if (count < kStep) {
      for (int x = 0; x < count; ++x) {
        r[x] = *pixels++;
        g[x] = *pixels++;
        b[x] = *pixels++;
      }
      return;
    }
    for (int next = 0; next < count; next += kStep) {
      const std::ptrdiff_t x = HWY_MIN(next, count - kStep);
      auto reds = Zero(kBytes);
      auto greens = reds;
      auto blues = reds;
      LoadInterleaved3(kBytes, pixels + 3 * x, reds, greens, blues);
      StoreU(reds, kBytes, r + x);
      StoreU(greens, kBytes, g + x);
      StoreU(blues, kBytes, b + x);
    }
  }

  HWY_INLINE void join(int count, Rgb* pixels) const {
    if (count < kStep) {
      for (int x = 0; x < count; ++x) {
        pixels[x] = {r[x], g[x], b[x]};
      }
      return;
    }
    for (int next = 0; next < count; next += kStep) {
      const int x = HWY_MIN(next, count - kStep);
      StoreInterleaved3(LoadU(kBytes, r + x), LoadU(kBytes, g + x), LoadU(kBytes, b + x), kBytes,
                        reinterpret_cast<std::uint8_t*>(pixels + x));
    }
  }
};
