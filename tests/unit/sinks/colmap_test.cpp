#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <set>

#include "pipeline/sinks/colmap/export/image_names.h"
#include "pipeline/sinks/colmap/pairs/epipolar_bands.h"
#include "pipeline/sinks/colmap/pairs/nearby.h"

namespace skysift::mapping {
namespace {

double haversine(const Position& a, const Position& b) {
  constexpr double kRadians = std::numbers::pi / 180;
  const auto half_sine_squared = [](double degrees) { return std::pow(std::sin(degrees * kRadians / 2), 2); };
  const double chord = half_sine_squared(a.latitude - b.latitude) +
                       std::cos(a.latitude * kRadians) * std::cos(b.latitude * kRadians) *
                           half_sine_squared(a.longitude - b.longitude);
  return 2 * 6'371'000 * std::asin(std::sqrt(chord));
}

TEST(NearbyKeyframes, AreTheNearestOverTheGroundAcrossTheDateLine) {
  std::mt19937 random(1);
  std::uniform_int_distribution<int> step(-12, 12);  // Coarse, so that many share a position.
  std::vector<Keyframe> keyframes(300);
  for (std::size_t index = 0; index < keyframes.size(); ++index) {
    if (index % 7 != 0) {
      keyframes[index].position = {70 + step(random) * 1e-4, std::remainder(180 + step(random) * 2e-4, 360)};
    }
  }

  const Candidates found = find_nearby(keyframes);

  for (std::size_t index = 0; index < keyframes.size(); ++index) {
    const Position& from = keyframes[index].position;
    std::vector<double> distances;
    for (std::size_t other = 0; other < keyframes.size(); ++other) {
      if (const double distance = haversine(from, keyframes[other].position);
          other != index && !std::isnan(distance)) {
        distances.push_back(distance);
      }
    }
    std::ranges::sort(distances);
    ASSERT_EQ(found[index].size(), std::min(distances.size(), kMostCandidates));
    for (std::size_t rank = 0; rank < found[index].size(); ++rank) {
      ASSERT_NEAR(haversine(from, keyframes[found[index][rank].keyframe].position), distances[rank], 0.01);
    }
  }
}

TEST(EpipolarBands, HoldBothEndsOfEachMatchWhereverTheEpipoleIs) {
  std::mt19937 random(2);
  std::uniform_real_distribution<float> coordinate(0, 1000);
  std::uniform_real_distribution<float> parallax(0.01, 0.3);
  // The camera moves without turning: forward, obliquely, and along each axis of the picture.
  for (const auto& [x, y, w] : {std::array{400.0, 600.0, 1.0}, std::array{-3000.0, 200.0, 1.0},
                                std::array{500.0, 0.0, 0.0}, std::array{0.0, 500.0, 0.0}}) {
    Features first;
    Features second;
    for (int index = 0; index < 5000; ++index) {
      const Keypoint point{coordinate(random), coordinate(random), 1, 0};
      const double share = parallax(random);
      first.keypoints.push_back(point);
      second.keypoints.push_back({static_cast<float>((point.x + share * x) / (1 + share * w)),
                                  static_cast<float>((point.y + share * y) / (1 + share * w)), 1, 0});
    }
    Link guide;
    guide.fundamental = {0, -w, y, w, 0, -x, -y, x, 0};

    std::vector<std::uint32_t> together;
    for (const ListPair& band : epipolar_bands(first, second, guide)) {
      EXPECT_LT(band[0].size(), 1500);
      std::ranges::set_intersection(band[0], band[1], std::back_inserter(together));
    }
    EXPECT_GE(together.size(), 4990);  // A border passes through a feature, which rounding may split.
  }
}

TEST(KeyframeNames, ArePlainAndNeverShared) {
  EXPECT_EQ(image_name("day1/DJI_0042.MP4", "000017.jpg"), "day1+DJI_0042.MP4+000017.jpg");

  const std::vector<std::string> pieces{
      "a", "_", "+", "/", " ", ".", "-", "#", "\n", "é", std::string(200, 'b')};
  std::set<std::string> sources;
  for (const std::string& first : pieces) {
    for (const std::string& second : pieces) {
      for (const std::string& third : pieces) {
        sources.insert(first + second + third);
      }
    }
  }
  std::set<std::string> names;
  for (const std::string& source : sources) {
    const std::string name = image_name(source, "1.JPG");
    EXPECT_TRUE(names.insert(name).second) << name;
    EXPECT_TRUE(name.ends_with(".JPG") && name.size() < 200 && name[0] != '.' && name[0] != '-') << name;
    EXPECT_EQ(name.find_first_of("/ #\n\xC3"), std::string::npos) << name;
  }
}

}  // namespace
}  // namespace skysift::mapping
