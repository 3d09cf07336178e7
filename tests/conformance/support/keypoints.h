#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "tests/conformance/reference/sift_descriptor.h"
#include "tests/conformance/support/run.h"

namespace skysift::conformance {

struct Keypoint {
  double x = 0;
  double y = 0;
  double scale = 0;
  double angle = 0;
  double response = 0;
  reference::Descriptor descriptor{};

  bool operator==(const Keypoint&) const = default;
};

/// The settings for `options`, with room for every keypoint of a picture of `size`.
Settings keeping_all(Size size, const reference::SiftOptions& options = {});

std::vector<Keypoint> keypoints_of(const Output& features);
std::vector<Keypoint> run_sift(const Target& target, const Image& gray, const Settings& settings);

/// Whether the position, scale and response are the peak's, apart from rounding.
bool lies_on(const Keypoint& keypoint, const reference::Peak& peak);

/// Whether each keypoint lies on a peak, and each peak has one keypoint, or two of different directions.
/// Marginal peaks may have none.
::testing::AssertionResult are_keypoints_of(const std::vector<Keypoint>& keypoints,
                                            const std::vector<reference::Peak>& peaks);

/// From 0 to pi.
double angle_between(double first, double second);
double length_of(const reference::Descriptor& descriptor);
double cosine_between(const reference::Descriptor& first, const reference::Descriptor& second);

/// The value that `share` of the values lie below. Throws if there are none.
double quantile(std::vector<double> values, double share);

}  // namespace skysift::conformance
