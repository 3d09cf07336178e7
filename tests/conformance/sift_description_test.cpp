// SIFT's angles and descriptors. The stage samples patches where the textbook visits every pixel, so the two
// are close for most keypoints, and equal for none.

#include <algorithm>
#include <iterator>
#include <numbers>
#include <vector>

#include "tests/conformance/support/keypoints.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::Peak;

constexpr double kDegree = std::numbers::pi / 180;

struct Scene {
  Scene(Size size, bool upscale)
      : gray(terrain(size)),
        settings(keeping_all(size, {.upscale = upscale})),
        octaves(sift_octaves(gray, upscale)),
        peaks(find_peaks(octaves, {.upscale = upscale})) {}

  Image gray;
  Settings settings;
  reference::ScaleSpace octaves;
  std::vector<Peak> peaks;
};

const std::vector<Scene>& scenes() {
  static const std::vector<Scene> all{{{380, 300}, false}, {{190, 150}, true}};
  return all;
}

std::vector<Keypoint> keypoints_on(const Peak& peak, const std::vector<Keypoint>& keypoints) {
  std::vector<Keypoint> found;
  std::ranges::copy_if(keypoints, std::back_inserter(found),
                       [&](const Keypoint& keypoint) { return lies_on(keypoint, peak); });
  return found;
}

/// Whether the descriptor's window, five cells of three scales wide, is in the picture at any angle.
bool is_inner(const Peak& peak, Size size) {
  const double to_edge = std::min({peak.x, peak.y, size.width - 1 - peak.x, size.height - 1 - peak.y});
  return to_edge > 7.5 * std::numbers::sqrt2 * peak.scale;
}

/// The least turn from `angle` to one of `directions`.
double turn_to_nearest(double angle, const std::vector<double>& directions) {
  double least = std::numbers::pi;
  for (const double direction : directions) {
    least = std::min(least, angle_between(angle, direction));
  }
  return least;
}

TEST_P(Conformance, SiftAnglesAreThoseOfTheTextbook) {
  for (const Scene& scene : scenes()) {
    SCOPED_TRACE("upscale: " + scene.settings.at("upscale"));
    const std::vector<Keypoint> keypoints = run_sift(GetParam(), scene.gray, scene.settings);
    std::vector<double> to_a_high_top;
    std::vector<double> from_the_highest_top;
    double textbook_count = 0;
    for (const Peak& peak : scene.peaks) {
      const std::vector<double> tops = directions_of(scene.octaves, peak, 0.6);
      std::vector<double> angles;
      for (const Keypoint& keypoint : keypoints_on(peak, keypoints)) {
        angles.push_back(keypoint.angle);
        to_a_high_top.push_back(turn_to_nearest(keypoint.angle, tops));
      }
      from_the_highest_top.push_back(turn_to_nearest(tops.at(0), angles));
      textbook_count += std::min<std::size_t>(directions_of(scene.octaves, peak, 0.8).size(), 2);
    }
    EXPECT_LT(quantile(to_a_high_top, 0.5), 4 * kDegree);
    EXPECT_LT(quantile(to_a_high_top, 0.8), 9 * kDegree);
    EXPECT_LT(quantile(from_the_highest_top, 0.8), 9 * kDegree);
    EXPECT_NEAR(keypoints.size() / textbook_count, 1, 0.15)
        << "Second directions are too rare, or too common";
  }
}

TEST_P(Conformance, SiftDescriptorsAreThoseOfTheTextbook) {
  for (const Scene& scene : scenes()) {
    SCOPED_TRACE("upscale: " + scene.settings.at("upscale"));
    const std::vector<Keypoint> keypoints = run_sift(GetParam(), scene.gray, scene.settings);
    std::vector<double> inner;
    std::vector<double> outer;
    std::vector<double> largest_bin_ratios;
    for (const Peak& peak : scene.peaks) {
      for (const Keypoint& keypoint : keypoints_on(peak, keypoints)) {
        const reference::Descriptor textbook = descriptor_of(scene.octaves, peak, keypoint.angle);
        std::vector<double>& cosines = is_inner(peak, scene.gray.size) ? inner : outer;
        cosines.push_back(cosine_between(keypoint.descriptor, textbook));
        largest_bin_ratios.push_back(std::ranges::max(keypoint.descriptor) / std::ranges::max(textbook));
      }
    }
    EXPECT_GT(quantile(inner, 0.5), 0.993);
    EXPECT_GT(quantile(inner, 0), 0.97);
    // Past the edge the stage repeats pixels, and the textbook has none.
    EXPECT_GT(quantile(outer, 0.5), 0.97);
    EXPECT_GT(quantile(outer, 0), 0.75);
    // The cosine hardly depends on where large bins are clipped.
    EXPECT_NEAR(quantile(largest_bin_ratios, 0.5), 1, 0.08);
  }
}

TEST_P(Conformance, SiftKeepsAnglesWithinATurnAndDescriptorsAtLength512) {
  // Straight edges give angles on the axes, where a turn wraps round.
  const Image squares = checkerboard({200, 120}, 7);
  for (const Image& gray : {terrain({300, 200}), faded(terrain({300, 200}), 0.05), squares}) {
    const std::vector<Keypoint> keypoints = run_sift(GetParam(), gray, {});
    ASSERT_GT(keypoints.size(), 100);
    for (const Keypoint& keypoint : keypoints) {
      ASSERT_GE(keypoint.angle, 0);
      ASSERT_LT(keypoint.angle, 2 * std::numbers::pi);
      ASSERT_NEAR(length_of(keypoint.descriptor), 512, 2);
    }
  }
}

}  // namespace
}  // namespace skysift::conformance
