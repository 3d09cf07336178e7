#include "pipeline/sinks/colmap/pairs/pair_choice.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <set>
#include <tuple>

#include "pipeline/sinks/colmap/pairs/appearance.h"
#include "pipeline/sinks/colmap/pairs/nearby.h"

namespace skysift::mapping {
namespace {

/// Keyframes that are at most so far apart in time count as one visit to a place.
constexpr int kVisitGap = 2;
/// COLMAP needs as many points to register an image.
constexpr int kFirmInliers = 30;
constexpr int kBridgingRounds = 3;
constexpr int kBridgesPerKeyframe = 2;
constexpr int kBridgesPerGroup = 24;

void add_neighbours_in_time(int keyframes, int count, std::set<Pair>& pairs) {
  for (int first = 0; first < keyframes; ++first) {
    for (int second = first + 1; second <= std::min(first + count, keyframes - 1); ++second) {
      pairs.insert({first, second});
    }
  }
}

/// Picks `count` partners besides the neighbours in time. Up to half are each the best of another visit, or
/// else a keyframe's own flight line would crowd out those beside it.
void add_partners(int keyframe, std::span<const Candidate> ranked, int count, int in_time,
                  std::set<Pair>& pairs) {
  std::vector<int> best_of_visits;
  std::vector<int> others;
  for (auto candidate = ranked.begin(); candidate != ranked.end(); ++candidate) {
    const auto is_of_same_visit = [&](const Candidate& better) {
      return std::abs(better.keyframe - candidate->keyframe) <= kVisitGap;
    };
    const int apart = std::abs(candidate->keyframe - keyframe);
    if (apart > in_time + kVisitGap && std::ssize(best_of_visits) < count / 2 &&
        std::none_of(ranked.begin(), candidate, is_of_same_visit)) {
      best_of_visits.push_back(candidate->keyframe);
    } else if (apart > in_time) {
      others.push_back(candidate->keyframe);
    }
  }
  others.insert(others.begin(), best_of_visits.begin(), best_of_visits.end());
  others.resize(std::min<std::size_t>(others.size(), count));
  for (const int other : others) {
    pairs.insert(Pair::of(keyframe, other));
  }
}

/// Picks each group's most promising ways out.
void add_bridges(const Candidates& candidates, const PairFilter& is_wanted, std::span<const int> groups,
                 std::set<Pair>& pairs) {
  std::vector<std::tuple<float, int, int>> bridges;
  for (int keyframe = 0; keyframe < std::ssize(candidates); ++keyframe) {
    int left = kBridgesPerKeyframe;
    for (const Candidate& candidate : candidates[keyframe]) {
      if (left > 0 && is_wanted(keyframe, candidate.keyframe)) {
        bridges.emplace_back(candidate.promise, keyframe, candidate.keyframe);
        --left;
      }
    }
  }
  std::ranges::sort(bridges, std::greater());
  std::vector<int> taken(groups.size());
  for (const auto& [promise, from, to] : bridges) {
    if (taken[groups[from]]++ < kBridgesPerGroup) {
      pairs.insert(Pair::of(from, to));
    }
  }
}

std::size_t group_count(std::span<const int> groups) {
  return std::set(groups.begin(), groups.end()).size();
}

}  // namespace

TriedPairs search_pairs(const PairSearch& search) {
  const int count = static_cast<int>(search.keyframes.size());
  const PartnerCounts& partners = search.partners;
  TriedPairs tried;
  const auto match = [&](const std::set<Pair>& chosen) {
    const std::vector<Pair> pairs(chosen.begin(), chosen.end());
    for (std::size_t index = 0; const int inliers : search.match(pairs)) {
      tried[pairs[index++]] = inliers;
    }
  };

  const Candidates nearby = partners.by_position > 0 ? find_nearby(search.keyframes) : Candidates(count);
  std::optional<AppearanceIndex> appearance;
  if (partners.by_appearance > 0) {
    appearance.emplace(count, search.descriptors_of);
  }
  const auto find_similar = [&](const PairFilter& is_wanted) {
    return appearance ? appearance->find_similar(is_wanted, search.stop) : Candidates(count);
  };

  std::set<Pair> chosen;
  add_neighbours_in_time(count, partners.in_time, chosen);
  const Candidates similar = find_similar([&](int a, int b) { return std::abs(a - b) > partners.in_time; });
  for (int keyframe = 0; keyframe < count; ++keyframe) {
    add_partners(keyframe, nearby[keyframe], partners.by_position, partners.in_time, chosen);
    add_partners(keyframe, similar[keyframe], partners.by_appearance, partners.in_time, chosen);
  }
  match(chosen);

  std::size_t groups_before = 0;
  for (int round = 0; round < kBridgingRounds; ++round) {
    const std::vector<int> groups = find_groups(count, tried, kFirmInliers);
    const std::size_t groups_now = group_count(groups);
    if (groups_now == 1 || groups_now == groups_before) {
      break;
    }
    groups_before = groups_now;
    const PairFilter is_wanted = [&](int a, int b) {
      return groups[a] != groups[b] && !tried.contains(Pair::of(a, b));
    };
    chosen.clear();
    add_bridges(nearby, is_wanted, groups, chosen);
    add_bridges(find_similar(is_wanted), is_wanted, groups, chosen);
    match(chosen);
  }
  return tried;
}

std::vector<int> find_groups(int keyframes, const TriedPairs& pairs, int min_inliers) {
  std::vector<int> parents(keyframes);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](int keyframe) {
    while (parents[keyframe] != keyframe) {
      keyframe = parents[keyframe] = parents[parents[keyframe]];
    }
    return keyframe;
  };
  for (const auto& [pair, inliers] : pairs) {
    if (inliers >= min_inliers) {
      const Pair roots = Pair::of(root_of(pair.first), root_of(pair.second));
      parents[roots.second] = roots.first;
    }
  }
  for (int keyframe = 0; keyframe < keyframes; ++keyframe) {
    parents[keyframe] = root_of(keyframe);
  }
  return parents;
}

}  // namespace skysift::mapping
