#include "pipeline/sinks/colmap/pairs/verifier.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/graph/feature_ports.h"

namespace skysift::mapping {
namespace {

constexpr float kLeastMovement = 1;  ///< In pixels.
/// A homography that explains this share of the epipolar inliers shows a plane or a turn, as in COLMAP.
constexpr double kPlanarShare = 0.8;

// The arrays of `motion`.
constexpr std::size_t kMatrix = 0;
constexpr std::size_t kInliers = 1;

using Points = std::array<float, 4>;

StageSettings motion_settings(const std::string& model, const MatchRules& rules) {
  return {{"model", model},
          {"threshold", fmt::to_string(rules.threshold)},
          {"min_inliers", fmt::to_string(rules.min_inliers)}};
}

void stage_matches(const Verifier::Job& job, const PortData& staged, int frame) {
  const auto points_of = [&](const FeaturePair& match) {
    const Keypoint& first = job.features[0]->keypoints[match[0]];
    const Keypoint& second = job.features[1]->keypoints[match[1]];
    return Points{first.x, first.y, second.x, second.y};
  };
  std::vector<FeaturePair>& matches = job.link->matches;
  std::erase_if(matches, [&](const FeaturePair& match) {
    const auto [x1, y1, x2, y2] = points_of(match);
    return std::max(std::abs(x2 - x1), std::abs(y2 - y1)) < kLeastMovement;
  });
  *staged.length()[frame] = static_cast<int>(matches.size());
  std::ranges::transform(matches, staged.array<Points>(kMatchPoints)[frame], points_of);
}

/// What `motion` found. Both are empty if it found nothing.
struct Fit {
  std::vector<double> matrix;
  std::vector<FeaturePair> inliers;

  Fit(const PortData& motion, int frame, std::span<const FeaturePair> matches) {
    const double* found = motion.array<const double>(kMatrix)[frame];
    if (std::isnan(found[0])) {
      return;
    }
    matrix.assign(found, found + 9);
    const std::uint8_t* is_inlier = motion.array<const std::uint8_t>(kInliers)[frame];
    for (std::size_t index = 0; index < matches.size(); ++index) {
      if (is_inlier[index] != 0) {
        inliers.push_back(matches[index]);
      }
    }
  }
};

void judge(const Fit& epipolar, const Fit& planar, Link& link) {
  link.inliers = planar.inliers.size() > epipolar.inliers.size() ? planar.inliers : epipolar.inliers;
  link.fundamental = epipolar.matrix;
  link.homography = planar.matrix;
  if (!link.inliers.empty()) {
    const bool is_planar = planar.inliers.size() > kPlanarShare * epipolar.inliers.size();
    link.geometry = is_planar ? Link::Geometry::kPlanarOrPanoramic : Link::Geometry::kUncalibrated;
  }
}

}  // namespace

Verifier::Verifier(const StageCatalog& catalog, Device& device, const MatchRules& rules, std::size_t capacity)
    : port_(matches_port(capacity)),
      fundamental_(catalog, "motion", motion_settings("fundamental", rules), {&port_, 1}, device,
                   kPairsAtOnce),
      homography_(catalog, "motion", motion_settings("homography", rules), {&port_, 1}, device, kPairsAtOnce),
      staging_(device.allocate_staging(port_.bytes() * kPairsAtOnce)),
      matches_(device.allocate(port_.bytes() * kPairsAtOnce)) {}

void Verifier::run(std::span<const Job> jobs, Queue& queue) {
  const int frames = static_cast<int>(jobs.size());
  if (frames == 0) {
    return;
  }
  for (int frame = 0; frame < frames; ++frame) {
    stage_matches(jobs[frame], {&port_, {staging_.get(), port_.bytes()}}, frame);
  }
  const PortData matches{&port_, {matches_.get(), port_.bytes()}};
  queue.copy(matches_.get(), staging_.get(), port_.bytes() * frames);
  const PortData epipolar = fundamental_.enqueue({&matches, 1}, frames, queue);
  const PortData planar = homography_.enqueue({&matches, 1}, frames, queue);
  queue.finish();
  for (int frame = 0; frame < frames; ++frame) {
    Link& link = *jobs[frame].link;
    judge(Fit(epipolar, frame, link.matches), Fit(planar, frame, link.matches), link);
  }
}

}  // namespace skysift::mapping
