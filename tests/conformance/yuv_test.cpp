// The planes that the video sink encodes.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/pictures.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::make_image;
using ::testing::ElementsAre;

using ThreePlanes = std::array<Image, 3>;

/// Fixed-point weights are a little coarser than floats.
constexpr double kWeighing = 0.6;

PictureFormat planar_420(Size size, ColorMatrix matrix, bool full_range) {
  return {size, PixelLayout::kPlanar, 0, 1, 1, full_range, matrix, {}};
}

Output run_yuv(const Target& target, const Settings& settings, const PictureFormat& format,
               const std::vector<Port>& ports, const Bytes& input) {
  const Stage stage{frame_stage(kColorImage, format).description, [=](const Backend& backend, int frames) {
                      return StageRunner(backend, "yuv", settings, ports, frames, format);
                    }};
  const std::vector<Bytes> inputs{Bytes(input.size()), input};
  const std::vector<Output> outputs = run_batch(target, stage, inputs);
  expect_bytes_of_best_cpu(target, stage, inputs, outputs);
  return outputs.back();
}

Output yuv_of(const Target& target, const Settings& settings, const Picture& picture) {
  return run_yuv(target, settings, picture.format, {}, bytes_of(picture));
}

/// `source` is the format of the frame that the image was made from.
Output yuv_of(const Target& target, const Settings& settings, const Image& image,
              const PictureFormat& source) {
  const Port port = Port::image(image.channels == 1 ? kGrayImage : kColorImage, image.size);
  return run_yuv(target, settings, source, {port}, bytes_of(image));
}

void expect_planes(const Output& output, const ThreePlanes& expected, double tolerance) {
  for (int index = 0; index < 3; ++index) {
    EXPECT_TRUE(is_near(output.plane(index), expected[index], tolerance)) << "plane " << index;
  }
}

/// Y, U and V for every pixel of an image, in 8-bit levels, by the ITU's formulas.
Image encoded(const Image& image, ColorMatrix matrix, bool full_range) {
  const double red = std::array{0.299, 0.2126, 0.2627}[static_cast<int>(matrix)];
  const double blue = std::array{0.114, 0.0722, 0.0593}[static_cast<int>(matrix)];
  return make_image(image.size, 3, [&](int x, int y, int plane) {
    const auto at = [&](int channel) { return image.at(x, y, channel % image.channels) / 255; };
    const double luma = red * at(0) + (1 - red - blue) * at(1) + blue * at(2);
    if (plane == 0) {
      return full_range ? 255 * luma : 16 + 219 * luma;
    }
    const double difference = plane == 1 ? (at(2) - luma) / (1 - blue) : (at(0) - luma) / (1 - red);
    return 128 + (full_range ? 255 : 224) * difference / 2;
  });
}

/// The same for a decoded picture, upright, from the nearest chroma sample.
Image levels_of(const Picture& picture) {
  const PictureFormat& format = picture.format;
  const Image stored = make_image(format.stored, 3, [&](int x, int y, int plane) {
    if (plane > 0 && !picture.chroma) {
      return 128.0;
    }
    const double sample =
        plane == 0 ? picture.pixels.at(x, y)
                   : picture.chroma->at(x >> format.chroma_shift_x, y >> format.chroma_shift_y, plane - 1);
    return reference::level_of(format, plane, sample);
  });
  return turned(stored, format.orientation);
}

/// Planes of `bits`, not yet rounded, with one chroma sample for each `block` of pixels.
ThreePlanes subsampled(const Image& levels, int bits, Size block = {2, 2}, bool full_range = false) {
  const Size size{round_up(levels.size.width, block.width), round_up(levels.size.height, block.height)};
  const double highest = std::ldexp(1, bits) - 1;
  const double step = full_range ? highest / 255 : std::ldexp(1, bits - 8);
  const auto plane = [&](int index, Size each) {
    return make_image({size.width / each.width, size.height / each.height}, 1, [&](int x, int y, int) {
      double sum = 0;
      for (int row = y * each.height; row < (y + 1) * each.height; ++row) {
        for (int column = x * each.width; column < (x + 1) * each.width; ++column) {
          sum += levels.at(std::min(column, levels.size.width - 1), std::min(row, levels.size.height - 1),
                           index);
        }
      }
      const double level = sum / static_cast<double>(each.area());
      const double zero = index == 0 ? 0 : 128;
      return std::clamp(std::ldexp(zero, bits - 8) + (level - zero) * step, 0.0, highest);
    });
  };
  return {plane(0, {1, 1}), plane(1, block), plane(2, block)};
}

TEST_P(Conformance, YuvOfAnImageUsesTheSourcesMatrixAndRange) {
  for (const int channels : {1, 3}) {
    const Image image = noise({68, 10}, channels);
    for (const ColorMatrix matrix : {ColorMatrix::kBt601, ColorMatrix::kBt709, ColorMatrix::kBt2020}) {
      for (const bool full_range : {false, true}) {
        for (const int bits : {8, 10}) {
          const Output output = yuv_of(GetParam(), {{"bits", std::to_string(bits)}}, image,
                                       planar_420({2, 2}, matrix, full_range));
          expect_planes(output, subsampled(encoded(image, matrix, full_range), bits, {2, 2}, full_range),
                        kWeighing);
          const int code = std::array{6, 1, 9}[static_cast<int>(matrix)];
          EXPECT_THAT(output.array<std::uint8_t>(3), ElementsAre(code, full_range ? 1 : 0));
        }
      }
    }
  }
}

TEST_P(Conformance, YuvOfAnImageRepeatsTheEdgeOfAnOddSize) {
  std::vector<Size> sizes = awkward_sizes();
  sizes.insert(sizes.end(), {{2049, 3}, {4100, 3}});
  for (const Size size : sizes) {
    for (const int channels : {1, 3}) {
      const Image image = noise(size, channels);
      expect_planes(yuv_of(GetParam(), {}, image, {}),
                    subsampled(encoded(image, ColorMatrix::kBt709, false), 8), kWeighing);
    }
  }
}

TEST_P(Conformance, YuvGivesKnownPrimaries) {
  const Image bars =
      make_image({6, 2}, 3, [](int x, int, int channel) { return x / 2 == channel ? 255 : 0; });
  const Output output = yuv_of(GetParam(), {}, bars, {});
  EXPECT_THAT(output.plane(0).values, ElementsAre(63, 63, 173, 173, 32, 32, 63, 63, 173, 173, 32, 32));
  EXPECT_THAT(output.plane(1).values, ElementsAre(102, 42, 240));
  EXPECT_THAT(output.plane(2).values, ElementsAre(240, 26, 118));
}

TEST_P(Conformance, YuvOfAPictureTakesEveryLayoutWithoutRgb) {
  for (const Size size : {Size{70, 6}, {37, 5}}) {
    for (const PictureFormat& format : storage_formats(size)) {
      const Picture picture = noise_picture(format, 0);
      const Image levels = format.layout == PixelLayout::kRgb
                               ? encoded(picture.pixels, ColorMatrix::kBt709, false)
                               : levels_of(picture);
      expect_planes(yuv_of(GetParam(), {{"bits", "auto"}}, picture),
                    subsampled(levels, format.extra_bits > 0 ? 10 : 8, {2, 2}, format.full_range), kWeighing);
      expect_planes(yuv_of(GetParam(), {}, picture), subsampled(levels, 8), kWeighing);
    }
  }
}

TEST_P(Conformance, YuvOfAPictureIsUpright) {
  for (const Size size : {Size{12, 6}, {16, 8}, {11, 7}, {2, 2}, {1, 1}}) {
    for (const PixelLayout layout : {PixelLayout::kPlanar, PixelLayout::kSemiPlanar}) {
      for (const Orientation& orientation : all_orientations()) {
        const Picture picture =
            noise_picture({size, layout, 0, 1, 1, false, ColorMatrix::kBt709, orientation}, 0);
        expect_planes(yuv_of(GetParam(), {}, picture), subsampled(levels_of(picture), 8), kRounding);
      }
    }
  }
}

TEST_P(Conformance, YuvOfATurnedPictureTakesEveryDepth) {
  for (const int extra_bits : {0, 2}) {
    for (const int bits : {8, 10}) {
      const Orientation turn{.transpose = true, .mirror_y = true};
      const Picture picture = noise_picture(
          {{72, 136}, PixelLayout::kPlanar, extra_bits, 1, 1, true, ColorMatrix::kBt709, turn}, 0);
      expect_planes(yuv_of(GetParam(), {{"bits", std::to_string(bits)}}, picture),
                    subsampled(levels_of(picture), bits, {2, 2}, /*full_range=*/true), kRounding);
    }
  }
}

TEST_P(Conformance, YuvOfAPictureAveragesTurnedChroma) {
  for (const Size size : {Size{68, 262}, {135, 67}}) {
    for (const int shift_x : {0, 1}) {
      for (const Orientation& orientation :
           {Orientation{}, {.mirror_x = true}, {.transpose = true, .mirror_y = true}}) {
        const Picture picture = noise_picture(
            {size, PixelLayout::kPlanar, 2 * shift_x, shift_x, 0, false, ColorMatrix::kBt709, orientation},
            0);
        expect_planes(yuv_of(GetParam(), {}, picture), subsampled(levels_of(picture), 8), kWeighing);
      }
    }
  }
}

TEST_P(Conformance, YuvOfAPictureHasSquarePixels) {
  PictureFormat format = planar_420({30, 8}, ColorMatrix::kBt601, false);
  format.pixel_aspect = 4.0 / 3;
  const Picture picture = noise_picture(format, 0);
  const Image shown = run_batch(GetParam(), frame_stage(kColorImage, format), {bytes_of(picture)})[0].image();
  ASSERT_EQ(shown.size, (Size{40, 8}));
  expect_planes(yuv_of(GetParam(), {}, picture), subsampled(encoded(shown, format.matrix, false), 8),
                kWeighing);
}

TEST_P(Conformance, YuvLosslessKeepsEverySampleOfAPicture) {
  struct Case {
    Size stored;
    int shift_y;
    bool transpose;
    Size block;
  };
  for (const Case& it : {Case{{8, 6}, 1, true, {2, 2}},
                         {{8, 5}, 0, false, {2, 1}},
                         {{8, 6}, 0, true, {1, 1}},
                         {{7, 6}, 1, false, {1, 1}}}) {
    for (const int extra_bits : {0, 2}) {
      const Picture picture = noise_picture({it.stored,
                                             PixelLayout::kPlanar,
                                             extra_bits,
                                             1,
                                             it.shift_y,
                                             false,
                                             ColorMatrix::kBt709,
                                             {.transpose = it.transpose}},
                                            0);
      expect_planes(yuv_of(GetParam(), {{"lossless", "true"}}, picture),
                    subsampled(levels_of(picture), 8 + extra_bits, it.block), 0);
    }
  }
}

TEST_P(Conformance, YuvLosslessKeepsEveryValueOfAnImage) {
  for (const Size size : {Size{70, 4}, {69, 3}}) {
    const Image color = noise(size, 3);
    const Image gbr =
        make_image(size, 3, [&](int x, int y, int plane) { return color.at(x, y, (plane + 1) % 3); });
    const Output output = yuv_of(GetParam(), {{"lossless", "true"}}, color, {});
    expect_planes(output, subsampled(gbr, 8, {1, 1}), 0);
    EXPECT_THAT(output.array<std::uint8_t>(3), ElementsAre(0, 1));

    const Image gray = noise(size, 1);
    EXPECT_TRUE(is_equal(yuv_of(GetParam(), {{"lossless", "true"}}, gray, {}).plane(0), gray));
  }
}

}  // namespace
}  // namespace skysift::conformance
