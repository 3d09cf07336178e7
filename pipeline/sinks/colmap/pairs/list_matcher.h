#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/graph/lone_stage.h"
#include "pipeline/sinks/colmap/keyframe.h"

namespace skysift::mapping {

inline constexpr int kPairsAtOnce = 16;

/// Some of the features of each of two keyframes, by their indices.
using ListPair = std::array<std::vector<std::uint32_t>, 2>;

/// Runs the stage `match` on chosen features.
class ListMatcher {
 public:
  /// Of a longer list, only so many are matched.
  static constexpr std::size_t kCapacity = 4096;

  struct Job {
    std::array<const Features*, 2> features;
    ListPair lists;
    std::vector<FeaturePair>* matches;  ///< They are added here.
  };

  ListMatcher(const StageCatalog& catalog, Device& device, double ratio);

  void run(std::span<const Job> jobs, Queue& queue);

 private:
  void run_batch(std::span<const Job> jobs, Queue& queue);

  std::array<Port, 2> ports_;
  LoneStage match_;
  Buffer staging_;  ///< For each job, its two lists.
  Buffer lists_;    ///< The same, on the device.
};

}  // namespace skysift::mapping
