#include "pipeline/sinks/colmap/pairs/pair_matcher.h"

#include <algorithm>
#include <numeric>

#include "pipeline/sinks/colmap/pairs/epipolar_bands.h"

namespace skysift::mapping {
namespace {

std::vector<std::uint32_t> best_of(const Features& features) {
  std::vector<std::uint32_t> indices(std::min(features.keypoints.size(), ListMatcher::kCapacity));
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace

PairMatcher::PairMatcher(const StageCatalog& catalog, Device& device, const MatchRules& rules,
                         std::size_t capacity)
    : matcher_(catalog, device, rules.ratio),
      verifier_(catalog, device, rules, capacity),
      queue_(device.make_queue()) {}

std::vector<Link> PairMatcher::match(std::span<const Pair> pairs, FeatureCache& features) {
  std::vector<std::shared_future<Features>> held;
  const auto hold = [&](int keyframe) { return &held.emplace_back(features.find(keyframe)).get(); };
  std::vector<Sides> sides;
  for (const Pair& pair : pairs) {
    sides.push_back({hold(pair.first), hold(pair.second)});
  }
  std::vector<Link> links = match_best(sides);
  std::vector<Link> fuller = match_in_bands(sides, links);
  for (std::size_t pair = 0; pair < links.size(); ++pair) {
    if (fuller[pair].inliers.size() > links[pair].inliers.size()) {
      links[pair] = std::move(fuller[pair]);
    }
  }
  return links;
}

std::vector<Link> PairMatcher::match_best(std::span<const Sides> pairs) {
  std::vector<Link> links(pairs.size());
  std::vector<ListMatcher::Job> searches;
  std::vector<Verifier::Job> checks;
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    const Sides& sides = pairs[pair];
    searches.push_back({sides, {best_of(*sides[0]), best_of(*sides[1])}, &links[pair].matches});
    checks.push_back({sides, &links[pair]});
  }
  matcher_.run(searches, *queue_);
  verifier_.run(checks, *queue_);
  return links;
}

std::vector<Link> PairMatcher::match_in_bands(std::span<const Sides> pairs, std::span<const Link> guides) {
  std::vector<Link> links(pairs.size());
  std::vector<ListMatcher::Job> searches;
  std::vector<Verifier::Job> checks;
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    const Sides& sides = pairs[pair];
    if (guides[pair].geometry != Link::Geometry::kNone) {
      for (ListPair& band : epipolar_bands(*sides[0], *sides[1], guides[pair])) {
        searches.push_back({sides, std::move(band), &links[pair].matches});
      }
      checks.push_back({sides, &links[pair]});
    }
  }
  matcher_.run(searches, *queue_);
  verifier_.run(checks, *queue_);
  return links;
}

}  // namespace skysift::mapping
