#include "pipeline/media/hevc_gaps.h"

#include <utility>

namespace skysift::hevc {

GapJudge::Verdict ListedPictures::judge(const PacketHead& head, bool is_key) {
  for (const std::span<const std::uint8_t> set : head.parameter_sets) {
    reader_.remember(set);
  }
  const bool is_start = head.role == PictureRole::kRestart || head.role == PictureRole::kOpenStart;
  if (!has_start_ && !is_start && !is_key) {
    return {Use::kLeftOut};
  }
  if (head.slices.empty()) {
    return {};
  }
  const std::optional<Slice> slice = reader_.read(head.slices);
  if (!slice) {  // A decoder may pass over it without a word, so it is not among the pictures that there are.
    if (is_start) {
      forget();
    }
    has_start_ = true;
    return {};
  }
  if (is_start) {
    return judge_start(*slice, head.role);
  }

  const bool uses_missing = keep_listed(*slice).uses_missing;
  if (head.role == PictureRole::kStraddling && (uses_missing || damage_of_leaders_)) {
    kept_.erase(slice->order);
    const Damage damage = has_start_ ? damage_of_leaders_.value_or(Damage::kLeadingPicture) : Damage::kNone;
    return {.use = Use::kLeftOut, .damage = damage, .leads = has_start_};
  }
  if (uses_missing) {
    const Damage damage = has_start_ ? Damage::kUntilNextStart : Damage::kNone;
    forget();
    return {Use::kLeftOut, damage};
  }
  has_start_ = true;
  return {};
}

void ListedPictures::forget() {
  has_start_ = false;
  kept_.clear();
  last_.reset();
}

GapJudge::Verdict ListedPictures::judge_start(const Slice& slice, PictureRole role) {
  // A key frame is shown after all that were decoded before it.
  const bool goes_back = last_ && ((*last_ - slice.order) & (slice.orders - 1)) < slice.orders / 2;
  const bool has_any = keep_listed(slice).has_any;
  const bool is_first = !std::exchange(has_start_, true);
  if (!is_first && role == PictureRole::kOpenStart && (has_any || (!goes_back && slice.references.empty()))) {
    damage_of_leaders_.reset();
    return {};
  }
  kept_ = {slice.order};
  damage_of_leaders_ = is_first || role == PictureRole::kRestart ? Damage::kNone : Damage::kLeadingPicture;
  return {.starts_anew = role == PictureRole::kOpenStart};
}

/// Adds the picture itself, and forgets all others, as the decoder does.
ListedPictures::Lack ListedPictures::keep_listed(const Slice& slice) {
  last_ = slice.order;
  const std::set<int> had = std::exchange(kept_, {slice.order});
  Lack lack;
  for (const Reference& reference : slice.references) {
    const int order = (slice.order + reference.distance) & (slice.orders - 1);
    if (had.contains(order)) {
      kept_.insert(order);
      lack.has_any = true;
    } else {
      lack.uses_missing |= reference.is_used;
    }
  }
  return lack;
}

}  // namespace skysift::hevc
