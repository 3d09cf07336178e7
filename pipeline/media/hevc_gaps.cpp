#include "pipeline/media/hevc_gaps.h"

#include <utility>

namespace skysift::hevc {

GapJudge::Verdict ListedPictures::judge(const PacketHead& head, bool /*is_key*/) {
  for (const std::span<const std::uint8_t> set : head.parameter_sets) {
    reader_.remember(set);
  }
  if (head.slices.empty()) {
    return Verdict::kNone;
  }
  const std::optional<Slice> slice = reader_.read(head.slices);
  const std::optional<int> last = std::exchange(last_, slice ? std::optional(slice->order) : std::nullopt);
  const std::set<int> had = std::exchange(kept_, {});
  const std::set<int> was_made_up = std::exchange(made_up_, {});
  if (!slice) {
    return Verdict::kNone;
  }

  const bool is_start = head.role == PictureRole::kRestart || head.role == PictureRole::kOpenStart;
  const bool knows_all =
      last || is_start;  // After a header that could not be read, the decoder is the judge.
  bool uses_missing = false;
  bool uses_made_up = false;
  bool finds_gap = false;
  for (const Reference& reference : slice->references) {
    const int order = (slice->order + reference.distance) & (slice->orders - 1);
    const bool is_missing = knows_all && !had.contains(order);
    (is_missing ? made_up_ : kept_).insert(order);
    finds_gap |= is_missing && !was_made_up.contains(order);
    uses_missing |= is_missing && reference.is_used;
    uses_made_up |= was_made_up.contains(order) && reference.is_used;
  }
  const bool has_none = kept_.empty() && !made_up_.empty();
  const bool is_unfit = head.role == PictureRole::kStraddling && (uses_missing || is_at_splice_);
  (is_unfit ? made_up_ : kept_).insert(slice->order);

  if (is_start) {
    is_at_start_ = head.role == PictureRole::kRestart || !last;
    // A key frame is shown after all that were decoded before it.
    const bool goes_back = ((last.value_or(0) - slice->order) & (slice->orders - 1)) < slice->orders / 2;
    is_at_splice_ = !is_at_start_ && (has_none || (goes_back && slice->references.empty()));
    return is_at_splice_ ? Verdict::kHarmfulGap : Verdict::kNone;
  }
  if (is_unfit) {
    return is_at_start_ ? Verdict::kNone : Verdict::kLeadsGap;
  }
  if (uses_made_up && !is_at_start_) {
    return Verdict::kHarmfulGap;
  }
  is_at_start_ &= !finds_gap;
  return finds_gap && !uses_missing && !slice->may_have_more_references ? Verdict::kHarmlessGap
                                                                        : Verdict::kNone;
}

}  // namespace skysift::hevc
