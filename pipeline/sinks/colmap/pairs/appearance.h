#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <vector>

#include "pipeline/sinks/colmap/pairs/candidates.h"

namespace skysift::mapping {

/// Finds keyframes that show the same ground, with no trained vocabulary and without comparing all pairs.
///
/// Each keyframe's best descriptors become signatures: the signs of random projections (Charikar, 2002).
/// These are sorted by several choices of their bits, and each is compared with those that then lie beside
/// it. The most similar one that a signature meets gets its vote. All arithmetic is in integers.
class AppearanceIndex {
 public:
  static constexpr std::size_t kFeaturesPerKeyframe = 512;
  using Signature = std::array<std::uint64_t, 4>;

  /// `descriptors_of` gives a keyframe's descriptors, best first. Several threads call it, and `is_wanted`
  /// below.
  AppearanceIndex(int keyframes, const std::function<std::vector<std::uint8_t>(int)>& descriptors_of);

  /// Throws Stopped.
  [[nodiscard]] Candidates find_similar(const PairFilter& is_wanted, const std::stop_token& stop) const;

 private:
  int keyframes_;
  std::vector<Signature> signatures_;
  std::vector<int> owners_;  ///< The keyframe of each signature, in rising order.
};

}  // namespace skysift::mapping
