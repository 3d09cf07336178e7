#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/sinks/colmap/build.h"
#include "pipeline/sinks/colmap/pairs/pair_matcher.h"

namespace skysift::mapping {

/// Gives the links of pairs from the store, and makes those that it lacks.
class Linker {
 public:
  /// There must be a keyframe.
  Linker(const Build& build, std::span<const Keyframe> keyframes);

  /// Throws Error and Stopped.
  std::vector<int> inlier_counts(std::span<const Pair> pairs);

 private:
  using Links = std::vector<std::pair<Pair, Link>>;

  std::optional<int> stored(const Pair& pair);
  void match(std::span<const Pair> pairs);
  PairMatcher& matcher_of(int thread);
  void save(const Links& links);

  const Build& build_;
  Store& store_;
  std::span<const Keyframe> keyframes_;
  std::size_t most_features_;
  std::vector<std::unique_ptr<PairMatcher>> matchers_;  ///< One for each thread, made when it first needs it.
  FeatureCache features_;
};

}  // namespace skysift::mapping
