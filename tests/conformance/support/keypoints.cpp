#include "tests/conformance/support/keypoints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numbers>
#include <numeric>
#include <string>

namespace skysift::conformance {
namespace {

using reference::Peak;

/// In input pixels. It allows for the spacing of floats at a few thousand.
double position_tolerance(const Peak& peak) {
  return peak.slack * peak.pixel_size + 5e-4;
}

std::string describe(const Peak& peak) {
  return fmt::format("the peak at sample ({:.2f}, {:.2f}) of octave {}, layer {}", peak.x / peak.pixel_size,
                     peak.y / peak.pixel_size, peak.octave, peak.layer);
}

std::string describe(const Keypoint& keypoint) {
  return fmt::format("the keypoint at ({:.4f}, {:.4f}) of scale {:.4f} and response {:.7f}", keypoint.x,
                     keypoint.y, keypoint.scale, keypoint.response);
}

/// Keypoints by their x.
using KeypointIndex = std::multimap<double, const Keypoint*>;

/// Removes the keypoints that lie on `peak` from the index, and returns their angles.
std::vector<double> take_angles(KeypointIndex& index, const Peak& peak) {
  std::vector<double> angles;
  auto entry = index.lower_bound(peak.x - position_tolerance(peak));
  while (entry != index.end() && entry->first <= peak.x + position_tolerance(peak)) {
    if (lies_on(*entry->second, peak)) {
      angles.push_back(entry->second->angle);
      entry = index.erase(entry);
    } else {
      ++entry;
    }
  }
  return angles;
}

}  // namespace

Settings keeping_all(Size size, const reference::SiftOptions& options) {
  const std::size_t samples = size.area() * (options.upscale ? 4 : 1);
  return {{"max_keypoints", fmt::to_string(std::min<std::size_t>(samples / 32 + 64, 262144))},
          {"upscale", fmt::to_string(options.upscale)},
          {"contrast", fmt::to_string(options.contrast)},
          {"edge", fmt::to_string(options.edge)}};
}

std::vector<Keypoint> keypoints_of(const Output& features) {
  const std::vector<float> xy = features.array<float>(0);
  const std::vector<float> scale = features.array<float>(1);
  const std::vector<float> angle = features.array<float>(2);
  const std::vector<float> response = features.array<float>(3);
  const std::vector<std::uint8_t> descriptors = features.array<std::uint8_t>(4);

  std::vector<Keypoint> keypoints(scale.size());
  for (std::size_t i = 0; i < keypoints.size(); ++i) {
    keypoints[i] = {xy[2 * i], xy[2 * i + 1], scale[i], angle[i], response[i]};
    reference::Descriptor& descriptor = keypoints[i].descriptor;
    std::copy_n(&descriptors[i * descriptor.size()], descriptor.size(), descriptor.begin());
  }
  return keypoints;
}

std::vector<Keypoint> run_sift(const Target& target, const Image& gray, const Settings& settings) {
  return keypoints_of(run_stage(target, "sift", settings, gray));
}

bool lies_on(const Keypoint& keypoint, const Peak& peak) {
  return std::abs(keypoint.x - peak.x) <= position_tolerance(peak) &&
         std::abs(keypoint.y - peak.y) <= position_tolerance(peak) &&
         std::abs(keypoint.scale / peak.scale - 1) <= peak.slack + 3e-4 &&
         std::abs(keypoint.response - peak.response) <= 2e-6 + peak.slack * peak.response;
}

::testing::AssertionResult are_keypoints_of(const std::vector<Keypoint>& keypoints,
                                            const std::vector<Peak>& peaks) {
  KeypointIndex unclaimed;
  for (const Keypoint& keypoint : keypoints) {
    if (!std::isfinite(keypoint.x)) {
      return ::testing::AssertionFailure() << describe(keypoint) << " is nowhere";
    }
    unclaimed.emplace(keypoint.x, &keypoint);
  }

  std::vector<std::string> faults;
  for (const Peak& peak : peaks) {
    const std::vector<double> angles = take_angles(unclaimed, peak);
    if (angles.empty() && !peak.marginal) {
      faults.push_back(describe(peak) + " is lost");
    } else if (angles.size() > 2 || (angles.size() == 2 && angle_between(angles[0], angles[1]) < 0.1)) {
      faults.push_back(describe(peak) + " is doubled");
    }
  }
  for (const auto& [x, keypoint] : unclaimed) {
    faults.push_back(describe(*keypoint) + " lies on no peak");
  }

  if (faults.empty()) {
    return ::testing::AssertionSuccess();
  }
  const std::size_t count = faults.size();
  faults.resize(std::min<std::size_t>(count, 10));
  return ::testing::AssertionFailure() << fmt::format("{} faults for {} peaks, among them:\n{}", count,
                                                      peaks.size(), fmt::join(faults, "\n"));
}

double angle_between(double first, double second) {
  return std::abs(std::remainder(first - second, 2 * std::numbers::pi));
}

double length_of(const reference::Descriptor& descriptor) {
  return std::sqrt(std::inner_product(descriptor.begin(), descriptor.end(), descriptor.begin(), 0.0));
}

double cosine_between(const reference::Descriptor& first, const reference::Descriptor& second) {
  const double product = std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
  return product > 0 ? product / (length_of(first) * length_of(second)) : 0;
}

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(share * values.size()));
}

}  // namespace skysift::conformance
