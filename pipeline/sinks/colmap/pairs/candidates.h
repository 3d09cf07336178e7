#pragma once

#include <functional>
#include <vector>

namespace skysift::mapping {

/// A keyframe that may overlap another.
struct Candidate {
  int keyframe = 0;
  float promise = 0;  ///< More is better. It compares only with others from the same search.
};

/// For each keyframe, at most kMostCandidates, the most promising first.
using Candidates = std::vector<std::vector<Candidate>>;
inline constexpr std::size_t kMostCandidates = 64;

/// Whether two keyframes are still wanted as a pair. It is symmetric, and false for a keyframe and itself.
using PairFilter = std::function<bool(int, int)>;

/// A strict order, so that results do not depend on how they were sorted.
inline bool is_more_promising(const Candidate& one, const Candidate& other) {
  return one.promise != other.promise ? one.promise > other.promise : one.keyframe < other.keyframe;
}

}  // namespace skysift::mapping
