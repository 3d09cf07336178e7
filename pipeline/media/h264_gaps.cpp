#include "pipeline/media/h264_gaps.h"

#include <algorithm>
#include <utility>

namespace skysift::h264 {
namespace {

int numbers_between(int earlier, const Slice& later) {
  return (later.frame_number - earlier) & (later.sequence.frame_numbers() - 1);
}

/// Whether it is shown before the key frame that it follows.
bool leads(const Slice& slice, const Slice& key) {
  if (slice.lists.size() < 2 || slice.sequence.is_shown_as_decoded()) {
    return false;
  }
  const int orders = 1 << slice.sequence.order_bits;
  return !slice.order || !key.order || ((*key.order - *slice.order) & (orders - 1)) < orders / 2;
}

}  // namespace

GapJudge::Verdict NumberedFrames::judge(const PacketHead& head, bool is_key) {
  for (const std::span<const std::uint8_t> set : head.parameter_sets) {
    reader_.remember(set);
  }
  const bool is_idr = head.role == PictureRole::kRestart;
  has_had_key_ |= is_key || is_idr;
  const std::optional<Slice> slice = reader_.read(head.slices);
  if (slice && !is_idr) {
    if (run_) {
      return go_on(*run_, *slice, head, is_key);
    }
    return can_start(*slice, head, is_key) ? start(*slice, head, Damage::kNone) : Verdict{Use::kLeftOut};
  }
  if (!run_ && !is_key && !is_idr) {
    return {Use::kLeftOut};
  }
  // A header that cannot be read is left to the decoder, and the numbers after it are taken on trust.
  if (!head.slices.empty()) {
    run_ = Run();
    run_->last_reference = slice ? std::optional(slice->frame_number) : std::nullopt;
  }
  return {};
}

GapJudge::Verdict NumberedFrames::go_on(Run& run, const Slice& slice, const PacketHead& head, bool is_key) {
  if (run.is_false_start) {
    return can_start(slice, head, is_key) ? start(slice, head, Damage::kNone) : Verdict{Use::kPlaceholder};
  }
  const bool follows_gap = run.note_number(slice);
  if (follows_gap && is_key && head.recovery_frames == 0 && is_intra(head)) {
    return start(slice, head, Damage::kLeadingPicture);
  }
  if (run.key && slice.is_field && slice.frame_number == run.key->frame_number) {  // Its second field.
    return {run.recovery_frames > 0 ? Use::kHidden : Use::kShown};
  }
  if (run.key && leads(slice, *run.key)) {
    return {.use = slice.is_reference ? Use::kPlaceholder : Use::kLeftOut,
            .damage = run.damage_of_leaders,
            .leads = true};
  }

  // Whoever cut the stream at that key frame may have taken out the pictures that led it.
  const bool follows_open_key = run.key && run.recovery_frames == 0;
  const bool may_have_gaps = slice.sequence.allows_gaps || follows_open_key;
  if (!run.is_missing.empty() &&
      (!may_have_gaps || has_slice(head, [&](const Slice& each) { return run.may_lack_frame(each); }))) {
    run_.reset();
    Verdict verdict =
        can_start(slice, head, is_key) ? start(slice, head, Damage::kNone) : Verdict{Use::kLeftOut};
    verdict.damage = Damage::kUntilNextStart;
    return verdict;
  }
  if (follows_open_key || slice.restarts_numbers) {
    run.is_missing.clear();
  }
  if (!run.key || follows_open_key) {
    run.key.reset();
    return {};
  }
  if (slice.is_reference) {
    run.recovery_frames -= std::min(numbers_between(run.key->frame_number, slice), run.recovery_frames);
    run.key = slice;
  }
  return {run.recovery_frames > 0 ? Use::kHidden : Use::kShown};
}

/// The pictures after an intra picture may be built on those before it, unless it is a key frame. But some
/// streams mark none. So it is trusted if a stream was cut right there, or has had one before and no key
/// frame. The longer its lists are, the likelier it is that they reach past it.
bool NumberedFrames::can_start(const Slice& slice, const PacketHead& head, bool is_key) {
  constexpr int kLongestListAtCut = 3;  // The usual one of x264.
  constexpr int kLongestListElsewhere = 2;
  if (head.recovery_frames > 0 || head.recovers_exactly) {
    return true;
  }
  const bool is_first = !std::exchange(has_passed_picture_, true);
  const bool may_be_unmarked =
      !has_had_key_ && slice.usual_list_length <= (is_first ? kLongestListAtCut : kLongestListElsewhere);
  return is_intra(head) &&
         (is_key || (may_be_unmarked && (is_first || std::exchange(has_passed_intra_picture_, true))));
}

GapJudge::Verdict NumberedFrames::start(const Slice& slice, const PacketHead& head,
                                        Damage damage_of_leaders) {
  const bool follows_false_start = run_ && run_->is_false_start;
  Run& run = run_.emplace();
  run.is_false_start = !follows_false_start && slice.frame_number == 0 && !is_intra(head);
  if (run.is_false_start) {
    return {.use = Use::kPlaceholder, .starts_anew = true};
  }
  run.note_number(slice);
  run.key = slice.restarts_numbers && head.recovery_frames == 0 ? std::nullopt : std::optional(slice);
  run.recovery_frames = head.recovery_frames;
  run.damage_of_leaders = damage_of_leaders;
  return {.use = run.recovery_frames > 0 ? Use::kHidden : Use::kShown, .starts_anew = !follows_false_start};
}

bool NumberedFrames::is_intra(const PacketHead& head) const {
  return !has_slice(head, [](const Slice& slice) { return !slice.lists.empty(); });
}

bool NumberedFrames::has_slice(const PacketHead& head,
                               const std::function<bool(const Slice&)>& is_such) const {
  for (std::span<const std::uint8_t> rest = head.slices; !rest.empty(); rest = after_start_code(rest)) {
    if (const std::optional<Slice> slice = reader_.read(rest); slice && is_such(*slice)) {
      return true;
    }
  }
  return false;
}

/// The number goes up by one after each reference frame. Returns whether some were left out.
bool NumberedFrames::Run::note_number(const Slice& slice) {
  const int numbers = slice.sequence.frame_numbers();
  const int between = numbers_between(last_reference.value_or(slice.frame_number), slice);
  const int step = between == 0 && has_used_next_number ? numbers : between;  // Numbers never go back.
  has_used_next_number = !slice.is_reference && step > 0;
  if (step > 1 || !is_missing.empty()) {
    is_missing.resize(numbers);
    for (int back = 0; back < step; ++back) {
      is_missing[(slice.frame_number - back) & (numbers - 1)] = back > 0;
    }
  }
  if (slice.is_reference) {
    last_reference = slice.restarts_numbers ? 0 : slice.frame_number;
  } else if (step > 1) {
    last_reference = slice.frame_number - 1;
  }
  return step > 1;
}

bool NumberedFrames::Run::may_lack_frame(const Slice& slice) const {
  return std::ranges::any_of(slice.lists,
                             [&](const ReferenceList& list) { return may_lack_frame(slice, list); });
}

bool NumberedFrames::Run::may_lack_frame(const Slice& slice, const ReferenceList& list) const {
  const auto lacks = [&](std::size_t number) { return is_missing[number % is_missing.size()]; };
  // A missing frame may have made itself a long-term one, and nothing would show that.
  if (slice.is_field || list.names_long_term_frame || std::ranges::any_of(list.named, lacks)) {
    return true;
  }
  // A P slice goes on with the latest frames. A B slice goes by the order of display, in which a missing
  // frame could have any place.
  const bool is_b = slice.lists.size() == 2;
  int unnamed = list.length - static_cast<int>(list.named.size());
  for (int back = 1; unnamed > 0 && back <= slice.sequence.most_references; ++back) {
    const int number = (slice.frame_number - back) & (slice.sequence.frame_numbers() - 1);
    if (lacks(number)) {
      return true;
    }
    unnamed -= !is_b && std::ranges::count(list.named, number) == 0 ? 1 : 0;
  }
  return false;
}

}  // namespace skysift::h264
