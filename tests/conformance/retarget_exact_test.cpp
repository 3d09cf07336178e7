#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "tests/conformance/reference/seams.h"
#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/random.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::make_image;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Settings exact(Size size) {
  return {{"mode", "exact"}, {"width", fmt::to_string(size.width)}, {"height", fmt::to_string(size.height)}};
}

Image channels_of(const Image& image, int first, int count) {
  return make_image(image.size, count,
                    [&](int x, int y, int channel) { return image.at(x, y, first + channel); });
}

/// Checks the pixels and their coordinates. The latter also tell equal pixels apart.
void check(const Target& target, const std::vector<Image>& frames, Size size) {
  Settings settings = exact(size);
  const std::vector<Output> images =
      run_batch(target, stage_of("retarget", settings, frames[0]), bytes_of(frames));
  settings["output"] = "coordinates";
  const Stage stage = stage_of("retarget", settings, frames[0]);
  const std::vector<Output> coordinates = run_batch(target, stage, bytes_of(frames));
  SCOPED_TRACE(stage.description);
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    const Image expected = carved(frames[frame], size);
    const int channels = frames[frame].channels;
    EXPECT_TRUE(is_equal(images[frame].image(), channels_of(expected, 0, channels)));
    Image places(size, 2);
    std::ranges::copy(coordinates[frame].array<float>(0), places.values.begin());
    EXPECT_TRUE(is_equal(places, channels_of(expected, channels, 2)));
  }
}

TEST_P(Conformance, RetargetExactGivesTheKnownAnswers) {
  Image gray({4, 3});
  gray.values = {10, 10, 80, 80, 10, 40, 40, 80, 90, 40, 40, 40};
  Settings settings = exact({3, 3});
  EXPECT_THAT(run_stage(GetParam(), "retarget", settings, gray).image().values,
              ElementsAre(10, 80, 80, 10, 40, 80, 90, 40, 40));
  settings["output"] = "coordinates";
  EXPECT_THAT(run_stage(GetParam(), "retarget", settings, gray).array<float>(0),
              ElementsAre(1, 0, 2, 0, 3, 0, 0, 1, 2, 1, 3, 1, 0, 2, 1, 2, 3, 2));
  // A constant image loses its first column every time.
  settings = exact({1, 2});
  settings["output"] = "coordinates";
  EXPECT_THAT(run_stage(GetParam(), "retarget", settings, Image({70, 2}, 1, 9)).array<float>(0),
              ElementsAre(69, 0, 69, 1));
}

TEST_P(Conformance, RetargetExactCarvesAcrossTheEdgesOfStripsAndTiles) {
  check(GetParam(), noise_frames({1, 1}, 3, 1), {1, 1});
  check(GetParam(), noise_frames({9, 1}, 1, 2), {1, 1});
  check(GetParam(), noise_frames({1, 9}, 3, 2), {1, 1});
  check(GetParam(), noise_frames({35, 33}, 3, 1), {1, 2});
  check(GetParam(), noise_frames({66, 32}, 1, 3), {62, 32});
  check(GetParam(), noise_frames({64, 66}, 3, 2), {64, 62});
  check(GetParam(), {terrain({322, 101})}, {290, 99});
}

TEST_P(Conformance, RetargetExactSettlesTiesAsDefined) {
  Random random(61);
  for (int trial = 0; trial < 6; ++trial) {
    const Size size{6 + random.below(140), 4 + random.below(80)};
    const double density = random.between(0.01, 0.5);
    const Image specks = make_image(size, 1, [&](int, int, int) { return random.between(0, 1) < density; });
    check(GetParam(), {specks}, {size.width - random.below(6), size.height - random.below(4)});
  }
}

TEST_P(Conformance, RetargetExactFollowsValleysThatRunAtFortyFiveDegrees) {
  const Image ground = noise({200, 140}, 1);
  for (const int slope : {-1, 1}) {
    const Image valley = make_image(ground.size, 1, [&](int x, int y, int /*channel*/) {
      return std::abs(x - 100 - slope * (y - 70)) < 3 ? 128 : ground.at(x, y);
    });
    check(GetParam(), {valley}, {197, 140});
  }
}

TEST_P(Conformance, RetargetExactOfALargePictureGivesTheBytesOfTheBestCpu) {
  const Image large = GetParam().is_cuda() ? terrain({1920, 1080}) : terrain({300, 200});
  const Stage stage = stage_of("retarget", exact({large.size.width * 3 / 4, large.size.height - 9}), large);
  const std::vector<Bytes> inputs = bytes_of({large, noise(large.size, 1)});
  expect_bytes_of_best_cpu(GetParam(), stage, inputs, run_batch(GetParam(), stage, inputs));
}

TEST_P(Conformance, RetargetWorksOutItsSize) {
  const auto size_of = [](const Settings& settings, Size in) {
    const Stage stage = stage_of("retarget", settings, Port::image(kGrayImage, in));
    const Size size = stage.plan(use_backend(GetParam()), 1).output_port().image_size();
    return fmt::format("{}x{}", size.width, size.height);
  };
  EXPECT_EQ(size_of({}, {192, 108}), "108x108");
  EXPECT_EQ(size_of({{"aspect", "1:1"}}, {107, 191}), "106x106");
  for (const char* spelling : {"4:3", "4/3", "4x3", "4 X 3", "1.333", "1.33:1"}) {
    EXPECT_EQ(size_of({{"aspect", spelling}}, {192, 108}), "144x108");
  }
  EXPECT_EQ(size_of({{"aspect", "9:16"}}, {192, 108}), "60x108");
  EXPECT_EQ(size_of({{"aspect", "2.39"}}, {192, 108}), "192x80");
  EXPECT_EQ(size_of({{"aspect", "2"}, {"height", "108"}}, {192, 108}), "216x108");
  EXPECT_EQ(size_of({{"aspect", "3:2"}, {"width", "100"}}, {192, 108}), "100x66");
  EXPECT_EQ(size_of({{"width", "101"}}, {192, 107}), "101x107");
}

TEST_P(Conformance, RetargetRefusesImpossibleSizes) {
  const auto refusal = [](const Settings& settings) {
    return refusal_of(GetParam(), "retarget", settings, {40, 30});
  };
  EXPECT_THAT(refusal(exact({41, 30})), HasSubstr("cannot make 41x30 of 40x30"));
  EXPECT_THAT(refusal(exact({39, 31})), HasSubstr("cannot make 39x31 of 40x30"));
  EXPECT_THAT(refusal({{"width", "0"}}), HasSubstr("width is 0"));
  EXPECT_THAT(refusal({{"width", "30000"}, {"height", "30000"}}), HasSubstr("would be 30000x30000"));
  EXPECT_THAT(refusal({{"aspect", "1:100"}}), HasSubstr("would be 0x30"));
  EXPECT_THAT(refusal_of(GetParam(), "retarget", {}, {1, 7}), HasSubstr("even sides fits into 1x7"));
  EXPECT_THAT(refusal({{"aspect", "1e300"}, {"height", "2"}}), HasSubstr("so thin"));
  EXPECT_THAT(refusal({{"aspect", "1"}, {"width", "8"}, {"height", "8"}}), HasSubstr("at most two"));
  for (const char* aspect : {"wide", "0:1", "1:0", "-4:-3", "4:", "4:3:2", "nan", "1,5"}) {
    EXPECT_THAT(refusal({{"aspect", aspect}}), HasSubstr("expected positive numbers")) << aspect;
  }
}

}  // namespace
}  // namespace skysift::conformance
