#pragma once

#include <memory>
#include <span>
#include <vector>

#include "pipeline/sinks/colmap/feature_cache.h"
#include "pipeline/sinks/colmap/pairs/list_matcher.h"
#include "pipeline/sinks/colmap/pairs/verifier.h"

namespace skysift::mapping {

/// Matches and verifies pairs of keyframes on the run's back end.
///
/// It first matches the best features alone. Where these give a geometry, it matches all, within epipolar
/// bands. That is several times less work than all against all, and fewer true matches fail the ratio test.
class PairMatcher {
 public:
  /// No keyframe may have more than `capacity` features.
  PairMatcher(const StageCatalog& catalog, Device& device, const MatchRules& rules, std::size_t capacity);

  /// Takes at most kPairsAtOnce pairs.
  std::vector<Link> match(std::span<const Pair> pairs, FeatureCache& features);

 private:
  using Sides = std::array<const Features*, 2>;

  std::vector<Link> match_best(std::span<const Sides> pairs);
  std::vector<Link> match_in_bands(std::span<const Sides> pairs, std::span<const Link> guides);

  ListMatcher matcher_;
  Verifier verifier_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace skysift::mapping
