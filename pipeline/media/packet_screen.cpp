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

bool PacketScreen::admit(const AVPacket& packet) {
  const std::optional<std::int64_t> timestamp = av::timestamp(packet.pts);
  PictureNotes notes;
  if ((packet.flags & AV_PKT_FLAG_KEY) != 0) {
    const bool ends_gap = std::exchange(skipping_, false);
    gaps_ += ends_gap ? 1 : 0;
    notes.recovery_frames =
        is_h264_ ? read_packet_head(av::bytes_of(packet), /*is_hevc=*/false).recovery_frames : 0;
    resumed_ = ends_gap ? timestamp : std::nullopt;
    latest_ = timestamp;
  }
  // In an open GOP, the pictures shown before a key frame need those that were skipped.
  if (skipping_ || (timestamp && timestamp < resumed_)) {
    return false;
  }
  notes.is_reordered = timestamp < latest_;
  latest_ = std::max(latest_, timestamp);
  if (timestamp && (notes.is_reordered || notes.recovery_frames || gaps_ > gaps_told_)) {
    notes_[*timestamp] = {notes, gaps_};
  }
  if (notes_.size() > kMaxNotes) {
    notes_.erase(notes_.begin());
  }
  return true;
}

PictureNotes PacketScreen::take_notes(std::int64_t timestamp) {
  const auto entry = notes_.extract(timestamp);
  if (!entry) {
    return {};
  }
  auto [notes, gaps] = entry.mapped();
  notes.follows_gap = gaps > gaps_told_;
  gaps_told_ = std::max(gaps_told_, gaps);
  return notes;
}

}  // namespace skysift
