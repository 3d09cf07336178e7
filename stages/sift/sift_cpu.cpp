#include "stages/sift/sift_cpu.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include "stages/cpu/parallel.h"
#include "stages/sift/select.h"

namespace skysift {
namespace {

constexpr int kKeypointGrain = 64;

void select_best(const Sift& op, int frame) {
  const std::span<sift::Candidate> candidates(op.candidates[frame], sift::candidate_count(op, frame));
  sift::Tally& tally = *op.tally[frame];
  for (const sift::Candidate& candidate : candidates) {
    tally.regions[region_of(op, candidate)] += region_vote(candidate);
  }
  for (sift::Candidate& candidate : candidates) {
    candidate.score = score_of(op, tally, candidate);
  }
  const auto better = [](const auto& a, const auto& b) { return rank_key(a) > rank_key(b); };
  const auto last = candidates.begin() + sift::selected_count(op, frame);
  std::nth_element(candidates.begin(), last, candidates.end(), better);
  std::sort(candidates.begin(), last, better);
  std::copy(candidates.begin(), last, op.selected[frame]);
}

void list_keypoints(const Sift& op, int frame) {
  int total = 0;
  for (int index = 0; index < sift::selected_count(op, frame); ++index) {
    sift::write_keypoints(op, frame, index, total);
    total += op.directions[frame][index].count;
  }
  sift::write_count(op, frame, total);
}

/// Calls `work(index)` for `count` indices, roughly in the order of their candidates in the scale space.
/// Patches then find their rows in the cache.
template <class CandidateOf, class Work>
void for_each_patch(const Sift& op, int frame, int count, const CandidateOf& candidate_of, const Work& work) {
  if (count <= 0) {
    return;
  }
  constexpr int kBandBits = 10;
  const sift::Octave& last = op.octaves[op.octave_count - 1];
  const auto places = last.first_place + last.size.area() * sift::kIntervals;
  const int shift = std::max(static_cast<int>(std::bit_width(places)) - kBandBits, 0);
  const auto band_of = [&](int index) { return op.selected[frame][candidate_of(index)].place >> shift; };

  std::array<int, 1 << kBandBits> starts{};
  for (int index = 0; index < count; ++index) {
    ++starts[band_of(index)];
  }
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  // The memory of the GPU's sort has room for the two keypoints that each candidate may give.
  static_assert(sizeof(sift::Ranked) >= 2 * sizeof(int));
  int* order = op.ranked.at<int>(0)[frame];
  for (int index = 0; index < count; ++index) {
    order[starts[band_of(index)]++] = index;
  }
  for_each_item(1, count, kKeypointGrain, [&](int /*only*/, int turn) { work(order[turn]); });
}

void find_features(const Sift& op, int frame) {
  *op.tally[frame] = {};
  for (int octave = 0; octave < op.octave_count; ++octave) {
    sift::detect_on_cpu(op, frame, octave);
  }
  select_best(op, frame);
  for_each_patch(
      op, frame, sift::selected_count(op, frame), [](int index) { return index; },
      [&](int index) { sift::orient_on_cpu(op, frame, index); });
  list_keypoints(op, frame);
  for_each_patch(
      op, frame, *op.count[frame], [&](int index) { return op.keypoints[frame][index].candidate; },
      [&](int index) { sift::describe_on_cpu(op, frame, index); });
}

}  // namespace

/// Each frame starts on a core of its own, where a small one's layers stay. Idle cores join in its steps.
void run_on_cpu(const Sift& op, int frames) {
  for_each_item(frames, 1, 1, [&](int frame, int /*only*/) { find_features(op, frame); });
}

}  // namespace skysift
