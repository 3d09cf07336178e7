#pragma once

#include <array>
#include <span>

#include "pipeline/graph/lone_stage.h"
#include "pipeline/sinks/colmap/keyframe.h"
#include "pipeline/sinks/colmap/pairs/list_matcher.h"
#include "pipeline/sinks/colmap/settings.h"

namespace skysift::mapping {

/// Runs the stage `motion` on the matches of pairs, for a fundamental matrix and for a homography.
class Verifier {
 public:
  struct Job {
    std::array<const Features*, 2> features;
    Link* link;  ///< It comes with `matches`, and gets the rest.
  };

  /// No pair may have more than `capacity` matches.
  Verifier(const StageCatalog& catalog, Device& device, const MatchRules& rules, std::size_t capacity);

  /// Takes at most kPairsAtOnce jobs. It first drops the matches that do not move: those are of an
  /// overlay, a propeller guard or dirt, and would join any two keyframes.
  void run(std::span<const Job> jobs, Queue& queue);

 private:
  Port port_;
  LoneStage fundamental_;
  LoneStage homography_;
  Buffer staging_;
  Buffer matches_;
};

}  // namespace skysift::mapping
