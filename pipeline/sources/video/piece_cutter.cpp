#include "pipeline/sources/video/piece_cutter.h"

#include <utility>

namespace skysift {
namespace {

/// A session idles briefly between pieces, so very short ones are joined.
constexpr std::size_t kMinPackets = 10;
/// Past either of these, a piece ends without closing, so that memory is bounded however rare key frames are.
constexpr std::size_t kMaxPackets = 1000;
constexpr std::size_t kMaxBytes = std::size_t{128} << 20;

bool is_leading(PictureRole role) {
  return role == PictureRole::kLeading || role == PictureRole::kStraddling;
}

}  // namespace

PieceCutter::PieceCutter(Demuxer& demuxer)
    : demuxer_(demuxer), is_hevc_(demuxer.parameters().codec_id == AV_CODEC_ID_HEVC) {
  const AVCodecParameters& stream = demuxer.parameters();
  parameter_sets_.remember(
      read_packet_head({stream.extradata, static_cast<std::size_t>(stream.extradata_size)}, is_hevc_));
  upcoming_.opens = true;
}

std::optional<Piece> PieceCutter::next() {
  Piece piece = std::exchange(upcoming_, {});
  std::size_t bytes = 0;
  while (std::optional<Unit> unit = take_unit()) {
    const bool is_start = unit->role == PictureRole::kRestart || unit->role == PictureRole::kOpenStart;
    if (is_start && piece.packets.size() >= kMinPackets) {
      cut_before(std::move(*unit), piece);
      return piece;
    }
    bytes += unit->packet->size;
    piece.packets.push_back(std::exchange(at_start_, false) ? parameter_sets_.put_before(*unit->packet)
                                                            : std::move(unit->packet));
    if (piece.packets.size() >= kMaxPackets || bytes >= kMaxBytes) {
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

void PieceCutter::cut_before(Unit start, Piece& piece) {
  piece.closes = true;
  upcoming_.opens = true;
  upcoming_.packets.push_back(parameter_sets_.put_before(*start.packet));
  if (start.role == PictureRole::kRestart) {
    return;
  }

  const std::size_t own_packets = piece.packets.size();
  start.packet->flags |= AV_PKT_FLAG_DISCARD;
  piece.packets.push_back(std::move(start.packet));
  while ((peeked_ = read_unit()) && is_leading(peeked_->role) && piece.packets.size() < 2 * kMaxPackets) {
    piece.packets.push_back(std::move(peeked_->packet));
  }
  if (piece.packets.size() == own_packets + 1) {
    piece.packets.pop_back();  // No picture leads it, so the key frame need not be borrowed.
  }
}

std::optional<PieceCutter::Unit> PieceCutter::take_unit() {
  return peeked_ ? std::exchange(peeked_, std::nullopt) : read_unit();
}

std::optional<PieceCutter::Unit> PieceCutter::read_unit() {
  while (av::Owned<AVPacket> packet = demuxer_.read()) {
    const PacketHead head = read_packet_head(av::bytes_of(*packet), is_hevc_);
    parameter_sets_.remember(head);
    drop_straddling_ = drop_straddling_ && head.role != PictureRole::kOther;
    if (head.role != PictureRole::kStraddling || !drop_straddling_) {
      return Unit{std::move(packet), head.role};
    }
  }
  return std::nullopt;
}

}  // namespace skysift
