#include <gmock/gmock.h>

#include "tests/conformance/reference/color.h"
#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::make_image;

TEST_P(Conformance, GrayscaleIsExact) {
  for (const Size size : awkward_sizes()) {
    expect_images(GetParam(), "grayscale", {}, noise_frames(size, 3, 2), reference::gray_of);
  }
}

TEST_P(Conformance, GrayscaleCopiesGray) {
  for (const Size size : awkward_sizes()) {
    expect_images(GetParam(), "grayscale", {}, noise_frames(size, 1, 3),
                  [](const Image& gray) { return gray; });
  }
}

TEST_P(Conformance, GrayscaleKeepsEveryNeutralGray) {
  const auto ramp = [](int x, int, int) { return x; };
  const Output output = run_stage(GetParam(), "grayscale", {}, make_image({256, 1}, 3, ramp));
  EXPECT_TRUE(is_equal(output.image(), make_image({256, 1}, 1, ramp)));
}

TEST_P(Conformance, GrayscaleGivesKnownPrimaries) {
  const Image primaries =
      make_image({3, 1}, 3, [](int x, int, int channel) { return x == channel ? 255 : 0; });
  EXPECT_THAT(run_stage(GetParam(), "grayscale", {}, primaries).image().values,
              ::testing::ElementsAre(76, 150, 29));
}

}  // namespace
}  // namespace skysift::conformance
