#pragma once

#include <cstdint>
#include <type_traits>

#include "stages/common/gray.h"
#include "stages/common/lanes.h"
#include "stages/frame/levels.h"
#include "stages/frame/pictures.h"

// One plane of a batch of pictures, upright and in another depth.

namespace skysift {

struct ToByte {
  Rescaling rescale;
  bool expands_range;

  HOST_DEVICE std::uint8_t operator()(int wide) const {
    return of_level(narrow_sample<std::uint8_t>(rescale(wide)));
  }
  HOST_DEVICE std::uint8_t operator()(Rgb color) const { return gray_of(color); }

  /// Stretches 16..235 to 0..255: ((level - 16) * 255 + 109) / 219. The CPU divides in lanes of 16 bits.
  [[nodiscard]] HOST_DEVICE std::uint8_t of_level(std::uint8_t level) const {
#ifdef __CUDA_ARCH__
    return static_cast<std::uint8_t>(clamp_to((level * gain() + bias()) >> kFractionBits, 0, 255));
#else
    const auto above_black = static_cast<std::uint8_t>(clamp_to(level, 16, 235) - 16);
    const auto expanded = above_black + static_cast<std::uint16_t>(above_black * 36 + 109) / 219;
    return expands_range ? static_cast<std::uint8_t>(expanded) : level;
#endif
  }

  // The GPU gets the same from a line in fixed point, whose gain fits 16 bits.
  static constexpr int kFractionBits = 15;
  [[nodiscard]] HOST_DEVICE int gain() const {
    return expands_range ? (255 << kFractionBits) / 219 : 1 << kFractionBits;
  }
  [[nodiscard]] HOST_DEVICE int bias() const {
    return expands_range ? (1 << kFractionBits) / 2 - 16 * gain() : 0;
  }
};

struct ToTenBits {
  Rescaling rescale;

  HOST_DEVICE std::uint16_t operator()(int wide) const { return narrow_sample<std::uint16_t>(rescale(wide)); }
};

/// Nothing is rounded away. Limited range is expanded to kByteWhite, and rescaled from there.
struct ToSixteenBits {
  Rescaling rescale;
  bool expands_range;

  HOST_DEVICE std::uint16_t operator()(int wide) const {
    const int level = clamp_to(wide, 0, 65535);
    const int expanded = ((level - 4096) * 255 + 109) / 219;
    return static_cast<std::uint16_t>(clamp_to(rescale(expands_range ? expanded : level), 0, 65535));
  }
  HOST_DEVICE std::uint16_t operator()(Rgb color) const {
    return static_cast<std::uint16_t>(rescale(deep_gray_of(color)));
  }
};

struct ToRgb {
  HOST_DEVICE Rgb operator()(Rgb color) const { return color; }
};

/// Takes stored samples through `Convert`.
template <class Stored, class Convert>
struct SampleConversion {
  static constexpr bool kKeepsBytes = sizeof(Stored) == 1 && std::is_same_v<Convert, ToByte>;

  Convert convert;
  int extra_bits;

  HOST_DEVICE auto operator()(Stored sample) const {
    if constexpr (std::is_same_v<Stored, Rgb>) {
      return convert(sample);
    } else if constexpr (kKeepsBytes) {
      return convert.of_level(sample);
    } else {
      return convert(widened(sample));
    }
  }
  [[nodiscard]] HOST_DEVICE auto mean_of_four(int sum) const {
    if constexpr (kKeepsBytes) {
      return convert.of_level(static_cast<std::uint8_t>((sum + 2) >> 2));
    } else {
      return convert(widened(sum) >> 2);
    }
  }
  [[nodiscard]] HOST_DEVICE int widened(int sample) const {
    return sample << (sizeof(Stored) == 1 ? 8 : 8 - extra_bits);
  }
};

/// ReadPlane for one pair of types. With kIsMean, its block is larger than one sample.
template <class StoredSample, class Convert, bool kIsMean>
struct PlaneSamples {
  using Stored = StoredSample;
  using Sample = std::invoke_result_t<SampleConversion<Stored, Convert>, Stored>;
  static constexpr bool kTakesMeans = kIsMean;

  Pictures in;
  UprightPlane plane;
  Size block;
  SampleConversion<Stored, Convert> conversion;
  View<Sample> out;

  HOST_DEVICE Sample operator()(int x, int y, int frame) const {
    const Stored* samples = in.samples<Stored>(frame);
    if constexpr (kIsMean) {
      const auto at = [&](int right, int down) {
        return samples[plane.index_of(x * block.width + right, y * block.height + down)];
      };
      const Size last{block.width - 1, block.height - 1};
      return conversion.mean_of_four(at(0, 0) + at(last.width, 0) + at(0, last.height) +
                                     at(last.width, last.height));
    } else {
      return conversion(samples[plane.index_of(x, y)]);
    }
  }
};

enum class SampleForm : std::uint8_t {
  kByte,
  kTenBits,      ///< Not of RGB.
  kSixteenBits,  ///< With a block of one sample.
  kRgb,          ///< Only of RGB.
};

struct ReadPlane {
  Pictures in;
  UprightPlane plane;
  Size block{1, 1};  ///< A result is the mean of so many samples, one or two each way. RGB has no means.
  SampleForm form;
  Rescaling rescale = {};      ///< To the white of `form`.
  bool expands_range = false;  ///< From video's limited range to the full one.
  View<std::byte> out;         ///< Its size and pitch count samples of `form`.

  /// Calls `run` with this operation as a PlaneSamples.
  template <class Run>
  void with_samples(const Run& run) const {
    if (in.format.layout != PixelLayout::kRgb) {
      in.format.extra_bits > 0 ? with_levels<std::uint16_t>(run) : with_levels<std::uint8_t>(run);
    } else if (form == SampleForm::kByte) {
      run(as<Rgb>(ToByte{}));
    } else if (form == SampleForm::kSixteenBits) {
      run(as<Rgb>(ToSixteenBits{rescale, /*expands_range=*/false}));
    } else {
      run(as<Rgb>(ToRgb{}));
    }
  }

  template <class Stored, class Run>
  void with_levels(const Run& run) const {
    const auto run_blocks = [&](auto convert) {
      block.area() > 1 ? run(as<Stored, /*kIsMean=*/true>(convert)) : run(as<Stored>(convert));
    };
    if (form == SampleForm::kByte) {
      run_blocks(ToByte{rescale, expands_range});
    } else if (form == SampleForm::kTenBits) {
      run_blocks(ToTenBits{rescale});
    } else {
      run(as<Stored>(ToSixteenBits{rescale, expands_range}));
    }
  }

  template <class Stored, bool kIsMean = false, class Convert>
  [[nodiscard]] PlaneSamples<Stored, Convert, kIsMean> as(Convert convert) const {
    return {in,
            plane,
            block,
            {convert, in.format.extra_bits},
            {{out.pixels.first, out.pixels.stride}, out.size, out.pitch}};
  }
};

/// As ReadPlane holds its output.
template <class Sample>
View<std::byte> untyped(const View<Sample>& view) {
  return {{view.pixels.first, view.pixels.stride}, view.size, view.pitch};
}

/// The luma in full range, or the gray of RGB.
inline ReadPlane read_gray(const Pictures& in, const View<std::uint8_t>& out) {
  return {.in = in,
          .plane = upright_plane(in.format, 0),
          .form = SampleForm::kByte,
          .rescale = rescaling_to_narrow(in.format, 0, /*to_ten_bits=*/false),
          .expands_range = !in.format.full_range,
          .out = untyped(out)};
}

/// The same in 16 bits.
inline ReadPlane read_deep_gray(const Pictures& in, const View<std::uint16_t>& out, int white) {
  return {.in = in,
          .plane = upright_plane(in.format, 0),
          .form = SampleForm::kSixteenBits,
          .rescale = rescaling(wide_white(in.format), white, 0),
          .expands_range = !in.format.full_range,
          .out = untyped(out)};
}

}  // namespace skysift
