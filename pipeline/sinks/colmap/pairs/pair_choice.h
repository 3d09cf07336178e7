#pragma once

#include <functional>
#include <map>
#include <span>
#include <stop_token>
#include <vector>

#include "pipeline/sinks/colmap/keyframe.h"
#include "pipeline/sinks/colmap/settings.h"

namespace skysift::mapping {

/// The pairs that were matched, with their numbers of inliers.
using TriedPairs = std::map<Pair, int>;

struct PairSearch {
  std::span<const Keyframe> keyframes;
  PartnerCounts partners;
  std::function<std::vector<std::uint8_t>(int keyframe)> descriptors_of;
  /// Matches pairs, which come sorted, and returns the number of inliers of each.
  std::function<std::vector<int>(std::span<const Pair>)> match;
  std::stop_token stop;
};

/// Matches each keyframe with a bounded number of partners: the next in time, the nearest by position, and
/// the most alike. If that leaves separate groups, it then tries the likeliest pairs between these.
/// The result depends only on the keyframes. Throws Stopped.
TriedPairs search_pairs(const PairSearch& search);

/// For each keyframe, the lowest one that pairs with at least `min_inliers` join it to.
std::vector<int> find_groups(int keyframes, const TriedPairs& pairs, int min_inliers);

}  // namespace skysift::mapping
