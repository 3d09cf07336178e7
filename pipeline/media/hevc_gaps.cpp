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
  if (!slice) {
    return Verdict::kNone;
  }

  const bool is_start = head.role == PictureRole::kRestart || head.role == PictureRole::kOpenStart;
  // After a header that could not be read, the decoder is the judge.
  const Lack lack = keep_listed(*slice, /*trusts_list=*/!last && !is_start);
  const bool is_unfit = head.role == PictureRole::kStraddling && (lack.uses_missing || is_at_splice_);
  (is_unfit ? made_up_ : kept_).insert(slice->order);

  if (is_start) {
    is_at_start_ = head.role == PictureRole::kRestart || !last;
    // A key frame is shown after all that were decoded before it.
    const bool goes_back = ((last.value_or(0) - slice->order) & (slice->orders - 1)) < slice->orders / 2;
    is_at_splice_ = !is_at_start_ && !lack.has_any && (goes_back || !slice->references.empty());
    return is_at_splice_ ? Verdict::kHarmfulGap : Verdict::kNone;
  }
  if (is_unfit) {
    return is_at_start_ ? Verdict::kNone : Verdict::kLeadsGap;
  }
  if (lack.uses_made_up && !is_at_start_) {
    return Verdict::kHarmfulGap;
  }
  is_at_start_ &= !lack.is_new;
  const bool is_harmless = lack.is_new && !lack.uses_missing && !slice->may_have_more_references;
  return is_harmless ? Verdict::kHarmlessGap : Verdict::kNone;
}

/// Forgets all others, as the decoder does.
ListedPictures::Lack ListedPictures::keep_listed(const Slice& slice, bool trusts_list) {
  const std::set<int> had = std::exchange(kept_, {});
  const std::set<int> was_made_up = std::exchange(made_up_, {});
  Lack lack;
  for (const Reference& reference : slice.references) {
    const int order = (slice.order + reference.distance) & (slice.orders - 1);
    if (trusts_list || had.contains(order)) {
      kept_.insert(order);
      lack.has_any = true;
    } else {
      made_up_.insert(order);
      lack.is_new |= !was_made_up.contains(order);
      lack.uses_missing |= reference.is_used;
      lack.uses_made_up |= reference.is_used && was_made_up.contains(order);
    }
  }
  return lack;
}

}  // namespace skysift::hevc
