#include "pipeline/sources/video/piece_cutter.h"

#include <algorithm>
#include <utility>

namespace skysift {
namespace {

/// A session idles briefly between pieces, so very short ones are joined.
constexpr std::size_t kMinPackets = 10;
/// Past this, a piece ends without closing, so that memory is bounded however rare key frames are.
constexpr std::size_t kMaxPackets = 1000;
constexpr std::size_t kLeastByteLimit = std::size_t{64} << 20;
/// Twice what H.264 can reorder.
constexpr std::size_t kMaxOverlap = 32;

void hide_picture(AVPacket& packet) {
  packet.flags |= AV_PKT_FLAG_DISCARD;
}

bool is_leading(PictureRole role) {
  return role == PictureRole::kLeading || role == PictureRole::kStraddling;
}

}  // namespace

std::size_t Piece::bytes() const {
  std::size_t sum = 0;
  for (const av::Owned<AVPacket>& packet : packets) {
    sum += packet->size;
  }
  return sum;
}

PieceCutter::PieceCutter(Demuxer& demuxer, bool cuts_open_h264)
    : demuxer_(demuxer), cuts_open_h264_(cuts_open_h264) {
  const AVCodecParameters& stream = demuxer.parameters();
  parameter_sets_.remember(read_packet_head(av::header_of(stream), stream.codec_id == AV_CODEC_ID_HEVC));
  upcoming_.opens = true;
  on_damage_ = demuxer.divert_damage([this](const std::string& cause) {
    if (damage_.size() < kMaxPackets) {
      damage_.push_back(cause);
    }
  });
}

std::optional<Piece> PieceCutter::next(std::size_t most_bytes) {
  std::optional<Piece> piece = cut(most_bytes);
  if (piece) {
    piece->damage = std::exchange(damage_, {});
  }
  return piece;
}

void PieceCutter::report_damage(Piece& piece) const {
  std::ranges::for_each(std::exchange(piece.damage, {}), on_damage_);
}

void PieceCutter::finish() {
  std::ranges::for_each(std::exchange(damage_, {}), on_damage_);
}

std::optional<Piece> PieceCutter::cut(std::size_t most_bytes) {
  Piece piece = std::exchange(upcoming_, {});
  std::size_t bytes = 0;
  while (std::optional<Unit> unit = take_unit()) {
    if (piece.packets.size() >= kMinPackets && cut_before(*unit, piece)) {
      return piece;
    }
    bytes += unit->packet->size;
    piece.packets.push_back(std::exchange(at_start_, false) ? parameter_sets_.put_before(*unit->packet)
                                                            : std::move(unit->packet));
    if (piece.packets.size() >= kMaxPackets || bytes >= std::max(most_bytes, kLeastByteLimit)) {
      return piece;
    }
  }
  if (piece.packets.empty() && piece.opens) {
    upcoming_.opens = true;
    return std::nullopt;
  }
  piece.closes = true;
  upcoming_.opens = true;
  return piece;
}

/// Returns false, and changes neither, if no piece can start with this unit.
bool PieceCutter::cut_before(Unit& unit, Piece& piece) {
  const bool is_start = unit.role == PictureRole::kRestart || unit.role == PictureRole::kOpenStart;
  if (!is_start && !(unit.recovers_exactly && cuts_open_h264_)) {
    return false;
  }
  av::Owned<AVPacket> first = parameter_sets_.put_before(*unit.packet);
  const std::optional<std::size_t> overlap = is_start ? 0 : count_h264_overlap(*unit.packet);
  if (!overlap) {
    return false;
  }
  piece.closes = true;
  upcoming_.opens = true;
  upcoming_.packets.push_back(std::move(first));
  if (unit.role == PictureRole::kOpenStart) {
    lend_to_hevc_leaders(unit, piece);
  } else if (*overlap > 0) {
    share_h264_overlap(unit, *overlap, piece);
  }
  return true;
}

void PieceCutter::lend_to_hevc_leaders(Unit& key, Piece& piece) {
  for (const Unit* next = nullptr;
       (next = peek(0)) != nullptr && is_leading(next->role) && piece.packets.size() < 2 * kMaxPackets;) {
    if (key.packet) {
      hide_picture(*key.packet);
      piece.packets.push_back(std::move(key.packet));
    }
    piece.packets.push_back(std::move(take_unit().value().packet));
  }
}

/// The packets after a key frame, up to the last that is shown before it. Nothing if that cannot be told.
std::optional<std::size_t> PieceCutter::count_h264_overlap(const AVPacket& key) {
  if (!timestamps_reorder_ || key.pts == AV_NOPTS_VALUE || (key.flags & AV_PKT_FLAG_DISCARD) != 0 ||
      !av::has_whole_frames(demuxer_.parameters())) {
    return std::nullopt;
  }
  std::size_t overlap = 0;
  for (std::size_t index = 0; index < kMaxOverlap; ++index) {
    const Unit* unit = peek(index);
    if (unit == nullptr) {
      break;
    }
    const AVPacket& packet = *unit->packet;
    if (unit->role != PictureRole::kOther || packet.pts == AV_NOPTS_VALUE || packet.pts == key.pts ||
        packet.dts == AV_NOPTS_VALUE) {
      break;
    }
    if (packet.dts >= key.pts) {  // No picture is shown before it is decoded.
      return overlap;
    }
    overlap = packet.pts < key.pts ? index + 1 : overlap;
  }
  return std::nullopt;
}

/// Both pieces decode all of these, since H.264 numbers its reference pictures without gaps. Each shows its
/// own.
void PieceCutter::share_h264_overlap(Unit& key, std::size_t overlap, Piece& piece) {
  const std::int64_t key_timestamp = key.packet->pts;
  upcoming_.led_key = key_timestamp;
  hide_picture(*key.packet);
  piece.packets.push_back(std::move(key.packet));
  for (; overlap > 0; --overlap) {
    av::Owned<AVPacket> earlier = std::move(take_unit().value().packet);
    av::Owned<AVPacket> later = av::own(av_packet_clone(earlier.get()));
    hide_picture(earlier->pts < key_timestamp ? *later : *earlier);
    piece.packets.push_back(std::move(earlier));
    upcoming_.packets.push_back(std::move(later));
  }
}

/// Null past the end.
const PieceCutter::Unit* PieceCutter::peek(std::size_t index) {
  for (std::optional<Unit> unit; peeked_.size() <= index && (unit = read_unit());) {
    peeked_.push_back(std::move(*unit));
  }
  return index < peeked_.size() ? &peeked_[index] : nullptr;
}

std::optional<PieceCutter::Unit> PieceCutter::take_unit() {
  if (peek(0) == nullptr) {
    return std::nullopt;
  }
  Unit unit = std::move(peeked_.front());
  peeked_.pop_front();
  return unit;
}

std::optional<PieceCutter::Unit> PieceCutter::read_unit() {
  av::Owned<AVPacket> packet = demuxer_.read();
  if (!packet) {
    return std::nullopt;
  }
  const PacketHead head = read_packet_head(*packet, demuxer_.parameters());
  if (const std::optional<std::int64_t> timestamp = av::timestamp(packet->pts)) {
    timestamps_reorder_ |= timestamp < last_timestamp_ && head.role == PictureRole::kOther;
    last_timestamp_ = timestamp;
  }
  parameter_sets_.remember(head);
  return Unit{std::move(packet), head.role, head.recovers_exactly && head.role == PictureRole::kOther};
}

}  // namespace skysift
