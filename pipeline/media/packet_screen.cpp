#include "pipeline/media/packet_screen.h"

#include <algorithm>
#include <utility>

#include "pipeline/media/h264_gaps.h"
#include "pipeline/media/hevc_gaps.h"

namespace skysift {
namespace {

/// Far more than can be between the screen and the decoders' output. Notes of pictures that never came out
/// would otherwise pile up.
constexpr std::size_t kMaxNotes = 100'000;
/// No more pictures than this are decoded before one, and shown after it. Further ones will not come out.
constexpr std::ptrdiff_t kMostWaiting = 32;

}  // namespace

PacketScreen::PacketScreen(AVCodecID codec, std::span<const std::uint8_t> header)
    : is_hevc_(codec == AV_CODEC_ID_HEVC) {
  if (is_hevc_) {
    judge_ = std::make_unique<hevc::ListedPictures>();
  } else if (codec == AV_CODEC_ID_H264) {
    judge_ = std::make_unique<h264::NumberedFrames>();
  }
  if (judge_) {
    judge_->judge(read_packet_head(header, is_hevc_), /*is_key=*/false);
  }
}

void PacketScreen::report_loss() {
  if (judge_) {
    judge_->forget();
  } else {
    skipping_ = true;
  }
}

bool PacketScreen::admit(AVPacket& packet) {
  const bool is_key = (packet.flags & AV_PKT_FLAG_KEY) != 0;
  const bool was_wanted = (packet.flags & AV_PKT_FLAG_DISCARD) == 0;
  const PacketHead head = judge_ ? read_packet_head(av::bytes_of(packet), is_hevc_) : PacketHead{};
  PictureNotes notes;
  const GapJudge::Verdict verdict = judge_ ? judge_->judge(head, is_key) : GapJudge::Verdict{};
  const bool is_admitted = judge_ ? obey_judge(verdict, packet) : follow_key_frames(packet, notes);
  if (is_key) {
    notes.recovery_frames = head.recovery_frames;
    latest_ = av::timestamp(packet.pts);
  }
  if (is_admitted) {
    add_notes(packet, notes);
  }
  place_ = verdict.leads ? place_ : pictures_admitted_;
  if (is_admitted && (packet.flags & AV_PKT_FLAG_DISCARD) == 0) {
    ++pictures_admitted_;
  } else if (was_wanted && place_ > 0) {
    ++left_out_[place_];
  }
  return is_admitted;
}

bool PacketScreen::obey_judge(GapJudge::Verdict verdict, AVPacket& packet) {
  using enum GapJudge::Damage;
  const bool is_wanted = (packet.flags & AV_PKT_FLAG_DISCARD) == 0;
  const bool is_damaged =
      verdict.damage == kUntilNextStart || (verdict.damage == kLeadingPicture && is_wanted);
  has_complaint_ |= !std::exchange(was_damaged_, is_damaged) && is_damaged;
  packet.flags |= verdict.starts_anew ? kStartsAnew : 0;
  packet.flags |= verdict.use != GapJudge::Use::kShown ? AV_PKT_FLAG_DISCARD : 0;
  packet.flags |= verdict.use == GapJudge::Use::kPlaceholder ? kIsPlaceholder : 0;
  return verdict.use != GapJudge::Use::kLeftOut;
}

bool PacketScreen::follow_key_frames(const AVPacket& packet, PictureNotes& notes) {
  const std::optional<std::int64_t> timestamp = av::timestamp(packet.pts);
  leads_untimed_key_ &= timestamp.has_value();
  if ((packet.flags & AV_PKT_FLAG_KEY) != 0) {
    const bool ends_gap = std::exchange(skipping_, false);
    gaps_ += ends_gap && timestamp ? 1 : 0;
    leads_untimed_key_ = ends_gap && !timestamp;
    resumed_ = ends_gap ? timestamp : std::nullopt;
  }
  notes.follows_gap = leads_untimed_key_;
  // In an open GOP, the pictures shown before a key frame need those that were skipped.
  return !skipping_ && !(timestamp && timestamp < resumed_);
}

void PacketScreen::add_notes(const AVPacket& packet, PictureNotes notes) {
  const std::optional<std::int64_t> timestamp = av::timestamp(packet.pts);
  notes.is_reordered = timestamp && timestamp < latest_;
  latest_ = std::max(latest_, timestamp);
  deals_timestamps_ &= timestamp && !notes.is_reordered && dealer_.size() < kMaxNotes;
  if (timestamp && (packet.flags & AV_PKT_FLAG_DISCARD) == 0) {
    notes_.push_back({*timestamp, notes, gaps_,
                      deals_timestamps_ ? std::optional(dealer_.add(*timestamp)) : std::nullopt});
  }
  if (notes_.size() > kMaxNotes) {
    notes_.pop_front();
  }
}

void PacketScreen::count_missing(int pictures) {
  if (pictures > 0 && pictures_admitted_ > 0) {
    left_out_[pictures_admitted_] += pictures;
  }
}

std::int64_t PacketScreen::take_left_out() {
  const auto entry = left_out_.extract(pictures_taken_++);
  return entry ? entry.mapped() : 0;
}

PictureNotes PacketScreen::take_notes(std::int64_t timestamp) {
  const auto entry = std::ranges::find(notes_, timestamp, &Entry::timestamp);
  if (entry == notes_.end()) {
    return {};
  }
  const Entry found = *entry;
  const std::ptrdiff_t overdue = std::max<std::ptrdiff_t>(entry - notes_.begin() - kMostWaiting, 0);
  notes_.erase(entry);
  notes_.erase(notes_.begin(), notes_.begin() + overdue);

  PictureNotes notes = found.notes;
  notes.follows_gap |= found.gaps > gaps_told_;
  gaps_told_ = std::max(gaps_told_, found.gaps);
  notes.shown_at = found.turn ? dealer_.deal(*found.turn, notes.recovery_frames.has_value()) : std::nullopt;
  return notes;
}

}  // namespace skysift
