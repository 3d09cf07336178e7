// From a decoded picture to a gray or colour image.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "tests/conformance/reference/resize.h"
#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/pictures.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

/// One format of each layout, which between them have every depth and range.
std::vector<PictureFormat> common_formats(Size stored) {
  return {{stored, PixelLayout::kLuma, 0, 0, 0, /*full_range=*/false, ColorMatrix::kBt601, {}},
          {stored, PixelLayout::kPlanar, 0, 1, 1, /*full_range=*/true, ColorMatrix::kBt601, {}},
          {stored, PixelLayout::kPlanar, 2, 1, 0, /*full_range=*/false, ColorMatrix::kBt709, {}},
          {stored, PixelLayout::kSemiPlanar, 8, 1, 1, /*full_range=*/false, ColorMatrix::kBt2020, {}},
          {stored, PixelLayout::kRgb, 0, 0, 0, /*full_range=*/true, ColorMatrix::kBt601, {}}};
}

Image expected_image(Kind kind, const Picture& picture) {
  const PictureFormat& format = picture.format;
  Image image = kind == kGrayImage ? luma_of(picture) : color_of(picture);
  if (format.pixel_aspect != 1) {
    const int width = std::max(1, static_cast<int>(std::lround(format.stored.width * format.pixel_aspect)));
    image = resized(image, {width, format.stored.height});
  }
  return turned(image, format.orientation);
}

/// Checks both kinds of image for a batch of two.
void check(const Target& target, const PictureFormat& format) {
  const std::vector<Picture> pictures{noise_picture(format, 0), noise_picture(format, 1)};
  const std::vector<Bytes> inputs{bytes_of(pictures[0]), bytes_of(pictures[1])};
  for (const Kind kind : {kGrayImage, kColorImage}) {
    const Stage stage = frame_stage(kind, format);
    const std::vector<Output> outputs = run_batch(target, stage, inputs);
    // Converting to colour rounds once, and so does stretching.
    const double tolerance =
        (kind == kColorImage ? kRounding : 0) + (format.pixel_aspect != 1 ? reference::kResizeTolerance : 0);
    for (std::size_t frame = 0; frame < pictures.size(); ++frame) {
      EXPECT_TRUE(is_near(outputs[frame].image(), expected_image(kind, pictures[frame]), tolerance))
          << stage.description;
    }
    expect_bytes_of_best_cpu(target, stage, inputs, outputs);
  }
}

Image run_frame(const Target& target, Kind kind, const Picture& picture) {
  return run_batch(target, frame_stage(kind, picture.format), {bytes_of(picture)}).front().image();
}

/// A picture of one plane, whose rows are `width` long.
Picture luma_picture(int width, const std::vector<double>& samples) {
  Picture picture{{}, Image({width, static_cast<int>(samples.size()) / width}), std::nullopt};
  picture.pixels.values = samples;
  picture.format.stored = picture.pixels.size;
  return picture;
}

TEST_P(Conformance, FrameReadsEveryLayoutDepthAndRange) {
  for (const PictureFormat& format : storage_formats({37, 19})) {
    check(GetParam(), format);
  }
}

TEST_P(Conformance, FrameUsesEachMatrixAtEachDepthAndRange) {
  for (const ColorMatrix matrix : {ColorMatrix::kBt601, ColorMatrix::kBt709, ColorMatrix::kBt2020}) {
    for (const int extra_bits : {0, 2, 8}) {
      for (const bool full_range : {false, true}) {
        check(GetParam(), {{34, 18}, PixelLayout::kSemiPlanar, extra_bits, 1, 1, full_range, matrix, {}});
      }
    }
  }
}

TEST_P(Conformance, FrameTurnsUprightInAllEightWays) {
  for (PictureFormat format : common_formats({35, 21})) {
    for (const Orientation& orientation : all_orientations()) {
      format.orientation = orientation;
      check(GetParam(), format);
    }
  }
}

TEST_P(Conformance, FrameTurnsPicturesOfSeveralTiles) {
  // Once turned, these are wider than a vector, or than a tile, and their chroma is too.
  for (const Size size : {Size{70, 134}, {35, 531}}) {
    for (PictureFormat format : common_formats(size)) {
      for (const Orientation& orientation :
           {Orientation{.transpose = true, .mirror_x = true}, {.transpose = true, .mirror_y = true}}) {
        format.orientation = orientation;
        check(GetParam(), format);
      }
    }
  }
  for (PictureFormat format : common_formats({2117, 3})) {
    format.orientation = {.mirror_x = true, .mirror_y = true};
    check(GetParam(), format);
  }
}

TEST_P(Conformance, FrameTurnsPicturesWhoseSidesAreMultiplesOfFour) {
  for (const Size size : {Size{4, 4}, {68, 260}}) {
    for (PictureFormat format : common_formats(size)) {
      for (const Orientation& orientation : all_orientations()) {
        format.orientation = orientation;
        if (orientation.transpose) {
          check(GetParam(), format);
        }
      }
    }
  }
}

TEST_P(Conformance, FrameTurnsPicturesOverWhoseAreaIsAMultipleOfSixteen) {
  for (const Size size : {Size{4, 4}, {136, 62}}) {
    for (PictureFormat format : common_formats(size)) {
      format.orientation = {.mirror_x = true, .mirror_y = true};
      check(GetParam(), format);
    }
  }
}

TEST_P(Conformance, FrameTakesAwkwardSizes) {
  for (const Size size : awkward_sizes()) {
    for (PictureFormat format : common_formats(size)) {
      check(GetParam(), format);
      format.orientation = {.transpose = true, .mirror_x = true};
      check(GetParam(), format);
    }
  }
}

TEST_P(Conformance, FrameTakesDecodersFormatsAtLongEvenSizes) {
  for (const PixelLayout layout : {PixelLayout::kPlanar, PixelLayout::kSemiPlanar}) {
    for (const int extra_bits : {0, 8}) {
      for (const Orientation& orientation : {Orientation{}, {.transpose = true, .mirror_y = true}}) {
        check(GetParam(), {{2116, 18}, layout, extra_bits, 1, 1, false, ColorMatrix::kBt709, orientation});
      }
    }
  }
}

TEST_P(Conformance, FrameStretchesToSquarePixels) {
  for (const Size size : {Size{45, 19}, {1, 1}}) {
    for (PictureFormat format : common_formats(size)) {
      for (const double pixel_aspect : {4.0 / 3, 10.0 / 11, 0.4}) {
        format.pixel_aspect = pixel_aspect;
        format.orientation = {};
        check(GetParam(), format);
        format.orientation = {.transpose = true, .mirror_y = true};
        check(GetParam(), format);
      }
    }
  }
}

TEST_P(Conformance, FrameGivesTheLumaOfEverySample) {
  for (const int extra_bits : {0, 2, 8}) {
    std::vector<double> samples(256 << extra_bits);
    std::iota(samples.begin(), samples.end(), 0);
    Picture picture = luma_picture(64, samples);
    picture.format.extra_bits = extra_bits;
    for (const bool full_range : {false, true}) {
      picture.format.full_range = full_range;
      for (const Orientation& orientation : {Orientation{}, {.transpose = true}}) {
        picture.format.orientation = orientation;
        EXPECT_TRUE(is_equal(run_frame(GetParam(), kGrayImage, picture), expected_image(kGrayImage, picture)))
            << frame_stage(kGrayImage, picture.format).description;
      }
    }
  }
}

TEST_P(Conformance, FrameGivesKnownLumas) {
  const Picture limited = luma_picture(8, {0, 16, 17, 125, 126, 234, 235, 255});
  EXPECT_THAT(run_frame(GetParam(), kGrayImage, limited).values,
              ElementsAre(0, 0, 1, 127, 128, 254, 255, 255));

  Picture deep = luma_picture(6, {2, 3, 515, 516, 1020, 1021});
  deep.format.extra_bits = 2;
  deep.format.full_range = true;
  EXPECT_THAT(run_frame(GetParam(), kGrayImage, deep).values, ElementsAre(0, 1, 128, 129, 254, 255));
}

TEST_P(Conformance, FrameGivesKnownPrimaries) {
  // Red, green and blue in limited range: three of Y, then three pairs of U and V.
  const auto check_bars = [](ColorMatrix matrix, const std::vector<double>& luma,
                             const std::vector<double>& chroma) {
    Picture picture = luma_picture(3, luma);
    picture.format.layout = PixelLayout::kSemiPlanar;
    picture.format.matrix = matrix;
    picture.chroma.emplace(picture.format.stored, 2).values = chroma;
    const std::vector<double> primaries{255, 0, 0, 0, 255, 0, 0, 0, 255};
    EXPECT_THAT(run_frame(GetParam(), kColorImage, picture).values, Pointwise(DoubleNear(1), primaries));
  };
  check_bars(ColorMatrix::kBt601, {81, 145, 41}, {90, 240, 54, 34, 240, 110});
  check_bars(ColorMatrix::kBt709, {63, 173, 32}, {102, 240, 42, 26, 240, 118});
  check_bars(ColorMatrix::kBt2020, {74, 164, 29}, {97, 240, 47, 25, 240, 119});
}

TEST_P(Conformance, FrameTransposesBeforeItMirrors) {
  Picture picture = luma_picture(3, {1, 2, 3, 4, 5, 6});
  picture.format.full_range = true;
  picture.format.orientation = {.transpose = true, .mirror_x = true};
  const Image clockwise = run_frame(GetParam(), kGrayImage, picture);
  EXPECT_EQ(clockwise.size.width, 2);
  EXPECT_THAT(clockwise.values, ElementsAre(4, 1, 5, 2, 6, 3));
}

}  // namespace
}  // namespace skysift::conformance
