#include "tests/conformance/reference/resize.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Settings to_size(Size size) {
  return {{"width", fmt::to_string(size.width)}, {"height", fmt::to_string(size.height)}};
}

/// Checks that `settings` take gray and colour images from one size to the other.
void check(const Target& target, const Settings& settings, Size from, Size to) {
  const auto exact = [&](const Image& image) { return resized(image, to); };
  for (const int channels : {1, 3}) {
    expect_images(target, "resize", settings, noise_frames(from, channels, 2), exact,
                  reference::kResizeTolerance);
  }
}

TEST_P(Conformance, ResizeGoesToAndFromAwkwardSizes) {
  const Size other{101, 23};
  for (const Size size : awkward_sizes()) {
    check(GetParam(), to_size(size), other, size);
    check(GetParam(), to_size(other), size, other);
  }
}

TEST_P(Conformance, ResizeTakesWholeSlightAndExtremeFactors) {
  for (const Size to : {Size{120, 40}, {80, 20}, {480, 160}, {239, 81}, {241, 79}, {1, 1}, {2, 300}}) {
    check(GetParam(), to_size(to), {240, 80}, to);
  }
  check(GetParam(), to_size({3, 2}), {4099, 5}, {3, 2});
  check(GetParam(), to_size({2, 3}), {5, 4099}, {2, 3});
}

TEST_P(Conformance, ResizeTakesEveryRatioAcrossSeveralTiles) {
  // From enlarging to well past the widest filter that fits in a tile.
  for (const int from : {640, 643}) {
    for (int width = 1400; width > 8; width = width * 4 / 5) {
      check(GetParam(), to_size({width, 3}), {from, 4}, {width, 3});
    }
  }
  for (int height = 300; height > 4; height = height * 2 / 3) {
    check(GetParam(), to_size({21, height}), {32, 150}, {21, height});
  }
  check(GetParam(), to_size({150, 70}), {301, 99}, {150, 70});
  check(GetParam(), to_size({100, 18}), {1200, 200}, {100, 18});
}

TEST_P(Conformance, ResizeTakesBatchesOfManyTiles) {
  // Then a GPU's blocks take several frames each.
  for (const Size from : {Size{9, 3000}, {8, 9000}}) {
    const std::vector<Image> frames = noise_frames(from, 1, 3);
    expect_same_bytes(GetParam(), stage_of("resize", to_size({5, 2000}), frames[0]), bytes_of(frames));
  }
}

TEST_P(Conformance, ResizeIsUnbiased) {
  // Halving ends on many ties, and so does keeping the width.
  const Image image = noise({400, 200}, 1);
  for (const Size to : {Size{200, 100}, {400, 100}, {333, 167}, {600, 300}}) {
    const std::vector<double> actual = run_stage(GetParam(), "resize", to_size(to), image).image().values;
    const std::vector<double> exact = resized(image, to).values;
    double sum = 0;
    double squares = 0;
    for (std::size_t i = 0; i < exact.size(); ++i) {
      sum += actual[i] - exact[i];
      squares += (actual[i] - exact[i]) * (actual[i] - exact[i]);
    }
    const auto count = static_cast<double>(exact.size());
    EXPECT_NEAR(sum / count, 0, 0.006);
    EXPECT_LT(std::sqrt(squares / count), 0.295);  // Rounding the exact result gives 0.289.
  }
}

TEST_P(Conformance, ResizeKeepsTheProportionsFromOneSide) {
  check(GetParam(), {{"width", "32"}}, {96, 54}, {32, 18});
  check(GetParam(), {{"width", "30"}}, {96, 54}, {30, 17});
  check(GetParam(), {{"height", "100"}}, {96, 54}, {178, 100});
  check(GetParam(), {{"width", "10"}}, {300, 2}, {10, 1});
}

TEST_P(Conformance, ResizeFitsTheLongerSide) {
  check(GetParam(), {{"max_side", "50"}}, {96, 54}, {50, 28});
  check(GetParam(), {{"max_side", "50"}}, {54, 96}, {28, 50});
  check(GetParam(), {{"max_side", "1"}}, {96, 5}, {1, 1});
}

TEST_P(Conformance, ResizeNeverEnlargesForMaxSide) {
  for (const char* side : {"96", "97", "5000"}) {
    expect_images(GetParam(), "resize", {{"max_side", side}}, noise_frames({96, 54}, 3, 2),
                  [](const Image& image) { return image; });
  }
}

TEST_P(Conformance, ResizeGivesKnownRows) {
  const auto resized_row = [](const std::vector<double>& values, int width) {
    Image row({static_cast<int>(values.size()), 1});
    row.values = values;
    return run_stage(GetParam(), "resize", to_size({width, 1}), row).image().values;
  };
  EXPECT_THAT(resized_row({0, 200}, 4), ElementsAre(0, 50, 150, 200));
  // Halving weighs four pixels as 1, 3, 3, 1, of which the outer one is missing at a border.
  EXPECT_THAT(resized_row({70, 0, 0, 80, 0, 0}, 3), ElementsAre(30, 30, 11));
}

TEST_P(Conformance, ResizeMakesAFineCheckerboardFlat) {
  for (const Size to : {Size{120, 60}, {80, 40}, {67, 33}, {31, 17}}) {
    const Output output = run_stage(GetParam(), "resize", to_size(to), checkerboard({240, 120}, 1));
    // The most is left in the corners, where the filter is one-sided.
    EXPECT_TRUE(is_near(output.image(), Image(to, 1, 127.5), 3));
  }
}

TEST_P(Conformance, ResizeKeepsFlatPicturesFlat) {
  for (const double level : {0, 1, 127, 254, 255}) {
    for (const Size to : {Size{1, 2}, {3, 3}, {7, 5}, {44, 35}, {131, 77}}) {
      const Output output = run_stage(GetParam(), "resize", to_size(to), Image({53, 41}, 3, level));
      EXPECT_TRUE(is_equal(output.image(), Image(to, 3, level)));
    }
  }
}

TEST_P(Conformance, ResizeRefusesUnclearAndHugeSizes) {
  const auto refusal = [](const Settings& settings) {
    return refusal_of(GetParam(), "resize", settings, {2, 300});
  };
  EXPECT_THAT(refusal({}), HasSubstr("either max_side"));
  EXPECT_THAT(refusal({{"max_side", "10"}, {"width", "10"}}), HasSubstr("either max_side"));
  EXPECT_THAT(refusal({{"max_side", "10"}, {"height", "10"}}), HasSubstr("either max_side"));
  EXPECT_THAT(refusal({{"width", "0"}}), HasSubstr("width is 0"));
  EXPECT_THAT(refusal({{"width", "300"}}), HasSubstr("300x45000 is past the limit"));
  EXPECT_THAT(refusal(to_size({20000, 20000})), HasSubstr("past the limit"));
}

}  // namespace
}  // namespace skysift::conformance
