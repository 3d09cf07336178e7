#include "pipeline/media/h264_gaps.h"

#include <algorithm>
#include <utility>

namespace skysift::h264 {

GapJudge::Verdict NumberedFrames::judge(const PacketHead& head, bool is_key) {
  for (const std::span<const std::uint8_t> set : head.parameter_sets) {
    reader_.remember(set);
  }
  if (head.slices.empty()) {
    return Verdict::kNone;
  }
  const std::optional<Slice> slice = reader_.read(head.slices);
  if (!slice || slice->is_idr) {
    last_reference_.reset();
    key_after_gap_.reset();
    is_missing_.clear();
  }
  if (!slice) {
    return Verdict::kNone;
  }

  // A reference frame can start the numbers afresh without being an IDR picture. The decoder knows of that.
  const bool may_be_afresh =
      std::exchange(last_was_reference_, slice->is_reference) && slice->frame_number == 1;
  const bool follows_gap = note_number(*slice);
  if (follows_gap && is_key && slice->lists.empty()) {
    key_after_gap_ = slice->frame_number;
    is_missing_.clear();
    return head.recovers_exactly ? Verdict::kHarmfulGap : Verdict::kNone;
  }
  if (key_after_gap_ && slice->lists.size() == 2 && !follows_gap) {
    return Verdict::kLeadsGap;
  }
  // Whoever cut the stream at that key frame may have taken out the pictures that led it.
  const bool follows_cut = key_after_gap_.has_value();
  if (key_after_gap_ != slice->frame_number) {  // Otherwise this is the key frame's second field.
    key_after_gap_.reset();
  }
  if (is_missing_.empty()) {
    return Verdict::kNone;
  }
  const bool is_whole = (slice->sequence.allows_gaps || follows_cut) && !may_lack_frame(head.slices);
  if (!is_whole || follows_cut) {
    is_missing_.clear();
  }
  if (is_whole) {
    return follows_gap ? Verdict::kHarmlessGap : Verdict::kNone;
  }
  if (!follows_gap || is_key) {
    return Verdict::kLacksEarlierFrame;
  }
  return may_be_afresh ? Verdict::kNone : Verdict::kHarmfulGap;
}

/// The number goes up by one after each reference frame. Returns whether some were left out.
bool NumberedFrames::note_number(const Slice& slice) {
  const int numbers = slice.sequence.frame_numbers();
  const int step = (slice.frame_number - last_reference_.value_or(slice.frame_number)) & (numbers - 1);
  if (step > 1 || !is_missing_.empty()) {
    is_missing_.resize(numbers);
    for (int back = 0; back < step; ++back) {
      is_missing_[(slice.frame_number - back) & (numbers - 1)] = back > 0;
    }
  }
  if (slice.is_reference) {
    last_reference_ = slice.frame_number;
  } else if (step > 1) {
    last_reference_ = slice.frame_number - 1;
  }
  return step > 1;
}

bool NumberedFrames::may_lack_frame(std::span<const std::uint8_t> slices) const {
  for (; !slices.empty(); slices = after_start_code(slices)) {
    const std::optional<Slice> slice = reader_.read(slices);
    const auto lacks = [&](const ReferenceList& list) { return may_lack_frame(*slice, list); };
    if (slice && std::ranges::any_of(slice->lists, lacks)) {
      return true;
    }
  }
  return false;
}

bool NumberedFrames::may_lack_frame(const Slice& slice, const ReferenceList& list) const {
  const auto is_missing = [&](std::size_t number) { return is_missing_[number % is_missing_.size()]; };
  // A missing frame may have made itself a long-term one, and nothing would show that.
  if (slice.is_field || list.names_long_term_frame || std::ranges::any_of(list.named, is_missing)) {
    return true;
  }
  // A P slice goes on with the latest frames. A B slice goes by the order of display, in which a missing
  // frame could have any place.
  const bool is_b = slice.lists.size() == 2;
  int unnamed = list.length - static_cast<int>(list.named.size());
  for (int back = 1; unnamed > 0 && back <= slice.sequence.most_references; ++back) {
    const int number = (slice.frame_number - back) & (slice.sequence.frame_numbers() - 1);
    if (is_missing(number)) {
      return true;
    }
    unnamed -= !is_b && std::ranges::count(list.named, number) == 0 ? 1 : 0;
  }
  return false;
}

}  // namespace skysift::h264
