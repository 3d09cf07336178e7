#include "pipeline/media/packet_screen.h"

#include <algorithm>
#include <utility>

#include "pipeline/media/libav.h"
#include "pipeline/media/nal_units.h"

namespace skysift {
namespace {

/// Far more than can be between the screen and the decoders' output. Notes of pictures that never came out
/// would otherwise pile up.
constexpr std::size_t kMaxNotes = 20'000;

}  // namespace

PacketScreen::PacketScreen(bool is_h264, std::span<const std::uint8_t> header) : is_h264_(is_h264) {
  if (is_h264) {
    judge_.remember(read_packet_head(header, /*is_hevc=*/false));
  }
}

bool PacketScreen::admit(AVPacket& packet) {
  const std::optional<std::int64_t> timestamp = av::timestamp(packet.pts);
  const PacketHead head = is_h264_ ? read_packet_head(av::bytes_of(packet), /*is_hevc=*/false) : PacketHead{};
  judge_gaps(head, packet);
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
  const std::optional<std::int64_t> turn = offer_timestamp(packet, notes);
  if (timestamp &&
      (notes.is_reordered || notes.recovery_frames || notes.follows_gap || gaps_ > gaps_told_ || turn)) {
    notes_[*timestamp] = {notes, gaps_, turn};
  }
  if (notes_.size() > kMaxNotes) {
    notes_.erase(notes_.begin());
  }
  return true;
}

void PacketScreen::judge_gaps(const PacketHead& head, AVPacket& packet) {
  using enum h264::GapJudge::Verdict;
  const h264::GapJudge::Verdict verdict = judge_.judge(head, (packet.flags & AV_PKT_FLAG_KEY) != 0);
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

/// Returns its turn, unless the timestamps have shown that they are in the order of display.
std::optional<std::int64_t> PacketScreen::offer_timestamp(const AVPacket& packet, const PictureNotes& notes) {
  deals_timestamps_ &= !notes.is_reordered && packet.pts != AV_NOPTS_VALUE && dealer_.size() < kMaxNotes;
  if (!deals_timestamps_ || (packet.flags & AV_PKT_FLAG_DISCARD) != 0) {
    return std::nullopt;
  }
  return dealer_.add(packet.pts);
}

PictureNotes PacketScreen::take_notes(std::int64_t timestamp) {
  const auto entry = notes_.extract(timestamp);
  if (!entry) {
    return {};
  }
  auto [notes, gaps, turn] = entry.mapped();
  notes.follows_gap |= gaps > gaps_told_;
  gaps_told_ = std::max(gaps_told_, gaps);
  notes.shown_at = turn ? dealer_.deal(*turn, notes.recovery_frames.has_value()) : std::nullopt;
  return notes;
}

}  // namespace skysift
