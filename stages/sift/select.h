#pragma once

#include <cstring>

#include "stages/common/lanes.h"
#include "stages/sift/sift.h"

// Choosing among candidates. Nothing here depends on the order in which they were found.

namespace skysift::sift {

inline constexpr int kRegionSumBits = 40;
inline constexpr float kRegionSumUnit = 1 << 20;

HOST_DEVICE int region_of(const Sift& op, const Candidate& candidate) {
  const Size size = op.octaves[candidate.octave].size;
  return static_cast<int>(candidate.y) * kRegions / size.height * kRegions +
         static_cast<int>(candidate.x) * kRegions / size.width;
}

/// What a candidate adds to its region's tally: 1 in the high bits, and its response in the low bits.
HOST_DEVICE unsigned long long region_vote(const Candidate& candidate) {
  return (1ULL << kRegionSumBits) + static_cast<unsigned>(candidate.response * kRegionSumUnit);
}

/// Strength times size, over the root of the region's mean strength. Large keypoints survive a change of
/// view best, and the division lets pale ground keep its share beside roofs and cars.
HOST_DEVICE float score_of(const Sift& op, const Tally& tally, const Candidate& candidate) {
  const unsigned long long votes = tally.regions[region_of(op, candidate)];
  const auto sum = static_cast<float>(votes & ((1ULL << kRegionSumBits) - 1));
  const float mean = sum / (static_cast<float>(votes >> kRegionSumBits) * kRegionSumUnit);
  return candidate.response * candidate.sigma * op.octaves[candidate.octave].pixel_size / Sqrt(mean);
}

/// Larger keys are better, and no two are equal. The high half is the score's bits.
HOST_DEVICE std::uint64_t rank_key(const Candidate& candidate) {
  std::uint32_t score_bits = 0;
  memcpy(&score_bits, &candidate.score, sizeof(score_bits));
  return std::uint64_t{score_bits} << 32 | ~candidate.place;
}

/// How many candidates a frame has in its list. If the list overflowed, none of them is used.
HOST_DEVICE int candidate_count(const Sift& op, int frame) {
  const int found = op.tally[frame]->candidates;
  return found <= op.capacity ? found : 0;
}

HOST_DEVICE int selected_count(const Sift& op, int frame) {
  return clamp_to(candidate_count(op, frame), 0, op.max_keypoints);
}

/// Writes the keypoints of a selected candidate from position `first` on, as far as there is room.
HOST_DEVICE void write_keypoints(const Sift& op, int frame, int selected, int first) {
  const Candidate candidate = op.selected[frame][selected];
  const Directions& directions = op.directions[frame][selected];
  const float pixel_size = op.octaves[candidate.octave].pixel_size;
  for (int i = 0; i < directions.count && first + i < op.max_keypoints; ++i) {
    const std::ptrdiff_t index = first + i;
    op.keypoints[frame][index] = {selected, directions.angle[i]};
    op.xy[frame][2 * index] = candidate.x * pixel_size;
    op.xy[frame][2 * index + 1] = candidate.y * pixel_size;
    op.scale[frame][index] = candidate.sigma * pixel_size;
    op.angle[frame][index] = directions.angle[i];
    op.response[frame][index] = candidate.response;
  }
}

/// `directions` is their total over all selected candidates.
HOST_DEVICE void write_count(const Sift& op, int frame, int directions) {
  const bool overflowed = op.tally[frame]->candidates > op.capacity;
  *op.count[frame] = overflowed ? -1 : clamp_to(directions, 0, op.max_keypoints);
}

}  // namespace skysift::sift
