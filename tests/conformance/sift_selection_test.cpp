// Which keypoints SIFT keeps, and in what order.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <span>
#include <string>
#include <vector>

#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/keypoints.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::make_image;

Settings keeping(std::size_t count) {
  return {{"max_keypoints", fmt::to_string(count)}, {"upscale", "false"}};
}

void check_prefixes(const Target& target, const Image& gray) {
  const std::vector<Keypoint> all = run_sift(target, gray, keeping_all(gray.size));
  ASSERT_GT(all.size(), 257);
  for (const std::size_t limit : std::vector<std::size_t>{1, 2, 33, 256, 257, all.size() - 1, all.size()}) {
    const std::vector<Keypoint> best = run_sift(target, gray, keeping(limit));
    EXPECT_EQ(best.size(), limit);
    const auto difference = std::ranges::mismatch(best, all).in1;
    EXPECT_TRUE(difference == best.end())
        << "Keypoint " << difference - best.begin() << " of " << limit << " differs";
  }
}

/// Waves along x and along y, added. All crests are equal, and so are all troughs.
Image plaid(Size size, int period) {
  const auto wave = [&](int position) {
    return std::cos(2 * std::numbers::pi * (position % period) / period);
  };
  return rounded(make_image(size, 1, [&](int x, int y, int) { return 127.5 + 63.75 * (wave(x) + wave(y)); }));
}

/// One white pixel in each square of side `period`.
Image dots(Size size, int period) {
  return make_image(size, 1, [&](int x, int y, int) { return x % period == 0 && y % period == 0 ? 255 : 0; });
}

/// Fine patterns can have a peak in every period, since a kernel that is cut short lets a little through.
void check_room(const Target& target, Settings settings) {
  settings["max_keypoints"] = "20";
  for (const bool upscale : {false, true}) {
    settings["upscale"] = fmt::to_string(upscale);
    const Size size = upscale ? Size{72, 60} : Size{144, 120};
    for (int period = 2; period <= 10; ++period) {
      const std::map<std::string, Image> patterns{{"squares", checkerboard(size, period - 1)},
                                                  {"plaid", plaid(size, period)},
                                                  {"dots", dots(size, period)}};
      for (const auto& [name, gray] : patterns) {
        EXPECT_GE(run_stage(target, "sift", settings, gray).length.value(), 0) << name << " " << period;
      }
    }
  }
}

TEST_P(Conformance, SiftGivesAPrefixForASmallerLimit) {
  check_prefixes(GetParam(), terrain({330, 220}));
}

TEST_P(Conformance, SiftGivesAPrefixAmongEqualScores) {
  check_prefixes(GetParam(), checkerboard({240, 140}, 7));
}

TEST_P(Conformance, SiftGivesAPrefixAmongThousandsOfEqualScores) {
  const Image gray = checkerboard({700, 500}, 6);
  const std::vector<Keypoint> most = run_sift(GetParam(), gray, keeping(40000));
  ASSERT_GT(most.size(), 8000);
  for (const std::size_t limit : {1, 1025, 5000}) {
    EXPECT_TRUE(std::ranges::equal(run_sift(GetParam(), gray, keeping(limit)), std::span(most).first(limit)))
        << limit;
  }
}

TEST_P(Conformance, SiftPutsStrongAndLargeKeypointsFirst) {
  const Image gray = terrain({400, 300});
  const std::vector<Keypoint> keypoints = run_sift(GetParam(), gray, keeping_all(gray.size));
  std::vector<std::vector<double>> quarters(4);
  for (std::size_t i = 0; i < keypoints.size(); ++i) {
    quarters[4 * i / keypoints.size()].push_back(keypoints[i].response * keypoints[i].scale);
  }
  for (std::size_t i = 1; i < quarters.size(); ++i) {
    EXPECT_GT(quantile(quarters[i - 1], 0.25), quantile(quarters[i], 0.75)) << "Quarter " << i;
  }
}

TEST_P(Conformance, SiftKeepsKeypointsOnThePaleHalfOfAPicture) {
  const Image strong = terrain({800, 480});
  const Image pale = faded(strong, 1.0 / 3);
  const Image gray =
      make_image(strong.size, 1, [&](int x, int y, int) { return (x < 400 ? strong : pale).at(x, y); });
  const std::vector<Keypoint> keypoints = run_sift(GetParam(), gray, keeping(1000));
  ASSERT_EQ(keypoints.size(), 1000);
  EXPECT_GT(std::ranges::count_if(keypoints, [](const Keypoint& keypoint) { return keypoint.x > 400; }), 60);
}

TEST_P(Conformance, SiftKeepsItsCountWhenContrastIsLow) {
  const Image gray = terrain({240, 160});
  const double full = run_sift(GetParam(), gray, {}).size();
  ASSERT_GT(full, 200);
  for (const double gain : {0.25, 0.08}) {
    EXPECT_GT(run_sift(GetParam(), faded(gray, gain), {}).size() / full, 0.9) << "At a gain of " << gain;
  }
}

TEST_P(Conformance, SiftHasRoomForDensePeriodicPatterns) {
  check_room(GetParam(), {});
}

TEST_P(Conformance, SiftHasRoomForDensePeriodicPatternsAtItsLoosestOptions) {
  check_room(GetParam(), {{"contrast", "1e-5"}, {"edge", "1000"}});
}

TEST_P(Conformance, SiftChoosesAmongEqualScoresTheSameWayEachTime) {
  // It spans several tiles, so that candidates arrive in no set order.
  const Size size{520, 140};
  const std::vector<Bytes> patterns = bytes_of({checkerboard(size, 7), plaid(size, 10), dots(size, 11)});
  const Stage stage = stage_of("sift", keeping(200), Image(size));
  for (const Output& output : run_batch(GetParam(), stage, patterns)) {
    EXPECT_EQ(output.length, 200);
  }
  expect_same_bytes(GetParam(), stage, patterns, /*largest_batch=*/3);
}

}  // namespace
}  // namespace skysift::conformance
