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

bool PacketScreen::admit(AVPacket& packet) {
  const std::optional<std::int64_t> timestamp = av::timestamp(packet.pts);
  const PacketHead head = judge_ ? read_packet_head(av::bytes_of(packet), is_hevc_) : PacketHead{};
  if (judge_) {
    judge_gaps(head, packet);
  }
  PictureNotes notes;
  leads_untimed_key_ &= timestamp.has_value();
  if ((packet.flags & AV_PKT_FLAG_KEY) != 0) {
    const bool ends_gap = std::exchange(skipping_, false);
    gaps_ += ends_gap && timestamp ? 1 : 0;
    leads_untimed_key_ = ends_gap && !timestamp;
    notes.recovery_frames = head.recovery_frames;
    resumed_ = ends_gap ? timestamp : std::nullopt;
    latest_ = timestamp;
  }
  // In an open GOP, the pictures shown before a key frame need those that were skipped.
  if (skipping_ || (timestamp && timestamp < resumed_)) {
    return false;
  }
  notes.follows_gap = leads_untimed_key_;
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
  return true;
}

void PacketScreen::judge_gaps(const PacketHead& head, AVPacket& packet) {
  using enum GapJudge::Verdict;
  const GapJudge::Verdict verdict = judge_->judge(head, (packet.flags & AV_PKT_FLAG_KEY) != 0);
  const bool was_hiding = std::exchange(is_hiding_, false);
  if (verdict == kHarmlessGap || verdict == kHarmfulGap) {
    packet.flags |= verdict == kHarmlessGap ? kFollowsHarmlessGap : kFollowsHarmfulGap;
  } else if (verdict == kLacksEarlierFrame) {
    has_complaint_ |= !std::exchange(skipping_, true);
  } else if (verdict == kLeadsGap && !resumed_ && (packet.flags & AV_PKT_FLAG_DISCARD) == 0 &&
             (!latest_ || deals_timestamps_ || packet.pts < *latest_)) {
    packet.flags |= AV_PKT_FLAG_DISCARD;  // Leaving it out could make another gap.
    has_complaint_ |= !was_hiding;
    is_hiding_ = true;
  }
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
