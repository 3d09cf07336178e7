#include <algorithm>
#include <cstring>
#include <utility>

#include "stages/sift/orient.h"
#include "stages/sift/sift_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/sift/orient_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::sift::HWY_NAMESPACE {
namespace {

#include "stages/sift/samples_cpu.inl"

/// Sums the votes of a patch's gradients.
HWY_INLINE void count_votes(const Samples& samples, const float* weights, int (&votes)[kVoteBins]) {
  constexpr int kGradients = kGradientSide * kPatchSide;
  alignas(64) std::int32_t bins[kGradients];
  alignas(64) std::int32_t shares[2 * kGradients];
  for (int i = 0; i < kGradients; i += kLanes) {
    const int row = i / kPatchSide;
    const int column = i % kPatchSide;
    const Vote<Floats> vote =
        orientation_vote(samples.gradients(row, column), load(weights + column), weights[row]);
    hn::Store(to_ints(vote.bin), IntTag(), bins + i);
    hn::StoreInterleaved2(to_ints(vote.lower), to_ints(vote.upper), IntTag(), shares + 2 * i);
  }

  // One addition takes both shares of a vote, the upper in the high half. Neighbours often vote for one bin,
  // so they have separate tallies.
  constexpr int kTallies = 4;
  std::uint64_t tallies[kTallies][kVoteBins] = {};
  for (int row = 0; row < kGradientSide; ++row) {
    UNROLL
    for (int column = 0; column < kGradientSide; ++column) {
      const std::ptrdiff_t i = row * kPatchSide + column;
      std::uint64_t both = 0;
      std::memcpy(&both, shares + 2 * i, sizeof(both));
      tallies[column % kTallies][bins[i]] += both;
    }
  }
  std::uint64_t before = 0;
  for (int bin = 0; bin < kVoteBins; ++bin) {
    std::uint64_t total = 0;
    for (const auto& tally : tallies) {
      total += tally[bin];
    }
    votes[bin] = static_cast<int>(total + (std::exchange(before, total) >> 32));
  }
}

/// What `dominant_directions` finds, without the branches that no processor could predict.
HWY_INLINE Directions directions_of(const int (&votes)[kVoteBins]) {
  constexpr int kPadded = round_up(kAngleBins, kLanes);
  float around[kPadded + 2] = {};  // The heights, between the last and the first.
  float* heights = around + 1;
#pragma GCC unroll 36
  for (int bin = 0; bin < kAngleBins; ++bin) {
    heights[bin] = smoothed_votes(votes, bin);
  }
  heights[-1] = heights[kAngleBins - 1];
  heights[kAngleBins] = heights[0];

  Floats peaks[kPadded / kLanes];
  const auto bins_of = [](int vector) {
    return hn::Iota(FloatTag(), 0) + splat(static_cast<float>(vector * kLanes));
  };
  for (int vector = 0; vector < std::ssize(peaks); ++vector) {
    const float* at = heights + vector * kLanes;
    const auto is_peak = hn::And(load(at) > load(at - 1), load(at) >= load(at + 1));
    peaks[vector] = hn::IfThenElseZero(hn::And(is_peak, bins_of(vector) < splat(kAngleBins)), load(at));
  }
  // Gives the height and the bin of the first among the highest peaks, and removes it.
  const auto take_highest = [&] {
    Floats height = splat(0);
    for (const Floats& peak : peaks) {
      height = hn::Max(height, peak);
    }
    height = hn::MaxOfLanes(FloatTag(), height);
    Floats bin = splat(kPadded);
    for (int vector = 0; vector < std::ssize(peaks); ++vector) {
      bin = hn::Min(bin, hn::IfThenElse(peaks[vector] == height, bins_of(vector), bin));
    }
    bin = hn::MinOfLanes(FloatTag(), bin);
    for (int vector = 0; vector < std::ssize(peaks); ++vector) {
      peaks[vector] = hn::IfThenZeroElse(bins_of(vector) == bin, peaks[vector]);
    }
    return std::pair(hn::GetLane(height), static_cast<int>(hn::GetLane(bin)));
  };
  const auto [first_height, first] = take_highest();
  const auto [second_height, second] = take_highest();
  if (first_height == 0) {
    return {0, {0, 0}};
  }
  if (second_height < kSecondPeakShare * first_height) {
    return {1, {peak_angle(heights, first), 0}};
  }
  return {2, {peak_angle(heights, first), peak_angle(heights, second)}};
}

}  // namespace

HWY_FLATTEN void orient_candidate(const Sift& op, int frame, int index) {
  const Candidate& candidate = op.selected[frame][index];
  Samples samples;
  samples.take_upright(op.layer(candidate.octave, candidate.layer), frame, orientation_patch(candidate));
  int votes[kVoteBins];
  count_votes(samples, op.patch_weights.orientation, votes);
  op.directions[frame][index] = directions_of(votes);
}

}  // namespace skysift::sift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift::sift {

HWY_EXPORT(orient_candidate);

void orient_on_cpu(const Sift& op, int frame, int index) {
  HWY_DYNAMIC_DISPATCH(orient_candidate)(op, frame, index);
}

}  // namespace skysift::sift
#endif
