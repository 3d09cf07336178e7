// Every sample of every depth reaches its nearest value in each other depth.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "pipeline/graph/kinds.h"
#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/pictures.h"

namespace skysift::conformance {
namespace {

using reference::make_image;

/// ITU-T H.273's scales, in whole numbers.
struct SampleScale {
  std::int64_t zero;  ///< Black, or neutral.
  std::int64_t span;
  std::int64_t highest;

  SampleScale(int bits, bool full_range, bool is_chroma) : highest((1 << bits) - 1) {
    zero = is_chroma ? 1 << (bits - 1) : (full_range ? 0 : 16 << (bits - 8));
    span = full_range ? highest : (is_chroma ? 224 : 219) << (bits - 8);
  }

  [[nodiscard]] double nearest_in(const SampleScale& other, double sample) const {
    const std::int64_t times_span = other.zero * span + (std::llround(sample) - zero) * other.span;
    return static_cast<double>(
        std::clamp<std::int64_t>((2 * times_span + span) / (2 * span), 0, other.highest));
  }
};

/// 4:2:0 with every sample in each plane, as software decoders leave it.
Picture every_sample(int bits, bool full_range) {
  const Size sites{64, (1 << bits) / 64};
  const Size size{2 * sites.width, 2 * sites.height};
  const auto count_up = [&](int width) {
    return [=](int x, int y, int channel) { return (y * width + x + 77 * channel) % (1 << bits); };
  };
  return {{size, PixelLayout::kPlanar, bits - 8, 1, 1, full_range, ColorMatrix::kBt709, {}},
          make_image(size, 1, count_up(size.width)),
          make_image(sites, 2, count_up(sites.width))};
}

Picture as_nvdec_leaves_it(Picture picture) {
  PictureFormat& format = picture.format;
  format.layout = PixelLayout::kSemiPlanar;
  if (format.extra_bits > 0) {
    format.padding_bits = 8 - format.extra_bits;
    format.extra_bits = 8;
  }
  for (Image* plane : {&picture.pixels, &picture.chroma.value()}) {
    for (double& sample : plane->values) {
      sample *= 1 << format.padding_bits;
    }
  }
  return picture;
}

/// Runs a stage on the picture as each kind of decoder leaves it, which must make no difference.
Output output_of_both_decoders(const Target& target, const Picture& picture,
                               const std::function<Stage(const PictureFormat&)>& stage_for) {
  const auto run = [&](const Picture& form) {
    return run_batch(target, stage_for(form.format), {bytes_of(form)}).front();
  };
  Output output = run(picture);
  EXPECT_TRUE(has_same_bytes(run(as_nvdec_leaves_it(picture)), output));
  return output;
}

Stage stage_for_source(const std::string& type, int bits, const std::vector<Port>& inputs,
                       const PictureFormat& source) {
  return {fmt::format("{} of {} bits", type, bits), [=](const Backend& backend, int frames) {
            return StageRunner(backend, type, {{"bits", std::to_string(bits)}}, inputs, frames, source);
          }};
}

constexpr int kSourceDepths[] = {8, 9, 10, 12, 14, 16};

TEST_P(Conformance, LevelsOfFullRangeAreTheNearestInGrayAndColor) {
  for (const int bits : kSourceDepths) {
    SCOPED_TRACE(fmt::format("{} bits", bits));
    const Picture picture = every_sample(bits, /*full_range=*/true);
    const auto image_as = [&](Kind kind) {
      const auto stage_for = [&](const PictureFormat& format) { return frame_stage(kind, format); };
      return output_of_both_decoders(GetParam(), picture, stage_for).image();
    };
    const Image gray = make_image(picture.pixels.size, 1, [&](int x, int y, int) {
      return std::round(picture.pixels.at(x, y) * 255 / ((1 << bits) - 1));
    });
    EXPECT_TRUE(is_equal(image_as(kGrayImage), gray));
    EXPECT_TRUE(is_near(image_as(kColorImage), color_of(picture), kRounding));
  }
}

void expect_nearest_planes(const Target& target, int from_bits, int to_bits, bool full_range) {
  SCOPED_TRACE(fmt::format("{} bits to {}, full range {}", from_bits, to_bits, full_range));
  const Picture picture = every_sample(from_bits, full_range);
  const Output output = output_of_both_decoders(target, picture, [&](const PictureFormat& format) {
    return stage_for_source("yuv", to_bits, {}, format);
  });
  for (int plane = 0; plane < 3; ++plane) {
    const Image& samples = plane == 0 ? picture.pixels : picture.chroma.value();
    const SampleScale from(from_bits, full_range, plane > 0);
    const SampleScale to(to_bits, full_range, plane > 0);
    const Image expected = make_image(
        samples.size, 1, [&](int x, int y, int) { return from.nearest_in(to, samples.at(x, y, plane / 2)); });
    EXPECT_TRUE(is_equal(output.plane(plane), expected)) << "plane " << plane;
  }
}

TEST_P(Conformance, LevelsOfYuvPlanesAreTheNearest) {
  for (const int from_bits : kSourceDepths) {
    for (const int to_bits : {8, 10}) {
      expect_nearest_planes(GetParam(), from_bits, to_bits, /*full_range=*/true);
      expect_nearest_planes(GetParam(), from_bits, to_bits, /*full_range=*/false);
    }
  }
}

/// A source, and the white of the 16-bit images that are made of it.
struct DeepWhite {
  int bits;
  bool full_range;
  double white;
};

TEST_P(Conformance, LevelsOfDeepGrayHaveTheSourcesWhite) {
  const Image levels = make_image({256, 1}, 1, [](int x, int, int) { return x; });
  const Image neutrals = make_image({256, 1}, 3, [](int x, int, int) { return x; });
  const Image deep = make_image({256, 256}, 1, [](int x, int y, int) { return 256 * y + x; });
  const Picture deep_picture{{.stored = deep.size, .extra_bits = 8, .orientation = {}}, deep, std::nullopt};

  for (const DeepWhite& it : {DeepWhite{8, true, 65280}, {10, false, 65280}, {10, true, 65535}}) {
    const auto gray_of = [&](const Port& port, const Bytes& input, int bits) {
      const PictureFormat source{
          .stored = {}, .extra_bits = it.bits - 8, .full_range = it.full_range, .orientation = {}};
      return run_batch(GetParam(), stage_for_source("grayscale", bits, {port}, source), {input})[0].plane(0);
    };
    const auto scaled = [](const Image& image, double factor) {
      return make_image(image.size, 1, [&](int x, int y, int) { return image.at(x, y) * factor; });
    };
    EXPECT_TRUE(
        is_equal(gray_of(Port::plane(kGray16Image, "image", kUint16, deep.size), bytes_of(deep_picture), 8),
                 rounded(scaled(deep, 255 / it.white))));
    for (const Image& image : {levels, neutrals}) {
      const Port port = Port::image(image.channels == 1 ? kGrayImage : kColorImage, image.size);
      EXPECT_TRUE(is_equal(gray_of(port, bytes_of(image), 16), scaled(levels, it.white / 255)));
      EXPECT_TRUE(is_equal(gray_of(port, bytes_of(image), 32), scaled(levels, it.white / 255 * 65536)));
    }
  }
}

}  // namespace
}  // namespace skysift::conformance
