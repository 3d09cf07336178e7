#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using ::testing::HasSubstr;

/// Checks that `settings` cut the window of `size` at (x, y) from gray and colour images of size `whole`.
void check(const Target& target, Size whole, const Settings& settings, int x, int y, Size size) {
  for (const int channels : {1, 3}) {
    expect_images(target, "crop", settings, noise_frames(whole, channels, 2),
                  [&](const Image& image) { return cropped(image, x, y, size); });
  }
}

TEST_P(Conformance, CropCutsWindowsOfAwkwardSizes) {
  for (const Size size : awkward_sizes()) {
    const Settings settings{{"x", "5"},
                            {"y", "2"},
                            {"width", fmt::to_string(size.width)},
                            {"height", fmt::to_string(size.height)}};
    check(GetParam(), {size.width + 8, size.height + 3}, settings, 5, 2, size);
  }
}

TEST_P(Conformance, CropReachesTheEdgesByDefault) {
  check(GetParam(), {1, 1}, {}, 0, 0, {1, 1});
  check(GetParam(), {40, 30}, {}, 0, 0, {40, 30});
  check(GetParam(), {40, 30}, {{"x", "7"}, {"height", "4"}}, 7, 0, {33, 4});
  check(GetParam(), {40, 30}, {{"y", "7"}, {"width", "4"}}, 0, 7, {4, 23});
  check(GetParam(), {40, 30}, {{"x", "39"}, {"y", "29"}}, 39, 29, {1, 1});
}

TEST_P(Conformance, CropRefusesWindowsThatDoNotFit) {
  const auto refusal = [](const Settings& settings) {
    return refusal_of(GetParam(), "crop", settings, {40, 30});
  };
  EXPECT_EQ(refusal({{"x", "10"}, {"y", "10"}, {"width", "30"}, {"height", "20"}}), "accepted");
  EXPECT_THAT(refusal({{"x", "10"}, {"width", "31"}}), HasSubstr("does not fit in a picture of 40x30"));
  EXPECT_THAT(refusal({{"y", "10"}, {"height", "21"}}), HasSubstr("does not fit"));
  EXPECT_THAT(refusal({{"x", "40"}}), HasSubstr("does not fit"));
  EXPECT_THAT(refusal({{"y", "30"}}), HasSubstr("does not fit"));
  EXPECT_THAT(refusal({{"x", "-1"}}), HasSubstr("x is -1"));
  EXPECT_THAT(refusal({{"width", "0"}}), HasSubstr("width is 0"));
}

}  // namespace
}  // namespace skysift::conformance
