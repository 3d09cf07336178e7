#include "pipeline/sources/rtsp/depacketizer.h"

#include <array>
#include <utility>

#include "pipeline/media/nal_units.h"

namespace skysift::rtsp {
namespace {

/// Of headers that wait for their picture.
constexpr std::size_t kMaxHeaderBytes = std::size_t{64} << 10;

enum class Payload { kSingle, kAggregate, kFragment, kUnsupported, kReserved };

Payload h264_payload(std::uint8_t header) {
  const int type = header & 0x1F;
  if (type == 0 || type >= 30) {
    return Payload::kReserved;
  }
  if (type < 24) {
    return Payload::kSingle;
  }
  if (type == 24) {
    return Payload::kAggregate;
  }
  return type == 28 ? Payload::kFragment : Payload::kUnsupported;
}

Payload hevc_payload(std::uint8_t header) {
  const int type = header >> 1 & 0x3F;
  if (type > 50) {
    return Payload::kReserved;
  }
  if (type < 48) {
    return Payload::kSingle;
  }
  if (type == 48) {
    return Payload::kAggregate;
  }
  return type == 49 ? Payload::kFragment : Payload::kUnsupported;
}

}  // namespace

void Depacketizer::push(const RtpPacket& packet, bool follows_gap, Clock::time_point now) {
  if (follows_gap) {
    discard();
  } else if (packet.timestamp != unit_.timestamp) {
    end_picture();
  }
  unit_.timestamp = packet.timestamp;
  unit_.arrival = now;
  if (!add_payload(packet.payload) || unit_.bytes.size() > kMaxPictureBytes) {
    discard();
  } else if (packet.marker && trusts_marker_ && !in_fragments_) {
    end_picture();
  }
}

bool Depacketizer::add_payload(Bytes payload) {
  if (payload.size() < header_bytes()) {
    return payload.empty();  // A packet may be all padding.
  }
  const Payload kind = is_hevc_ ? hevc_payload(payload[0]) : h264_payload(payload[0]);
  if (in_fragments_ && kind != Payload::kFragment) {
    discard();
  }
  switch (kind) {
    case Payload::kSingle:
      begin_nal_unit(payload);
      return true;
    case Payload::kAggregate:
      return add_aggregate(payload.subspan(header_bytes()));
    case Payload::kFragment:
      return add_fragment(payload);
    default:
      return kind == Payload::kReserved;
  }
}

bool Depacketizer::add_aggregate(Bytes units) {
  while (units.size() >= 2) {
    const std::size_t size = big_endian(units.first(2));
    if (size > units.size() - 2) {
      return false;
    }
    if (size > 0) {
      begin_nal_unit(units.subspan(2, size));
    }
    units = units.subspan(2 + size);
  }
  return true;
}

bool Depacketizer::add_fragment(Bytes payload) {
  if (payload.size() <= header_bytes()) {
    return false;
  }
  const std::uint8_t flags = payload[header_bytes()];
  const bool is_first = (flags & 0x80) != 0;
  const bool is_last = (flags & 0x40) != 0;
  if (is_first) {
    if (in_fragments_) {
      discard();
    }
    // The unit's own header is the payload's, with the type that the flags carry.
    const int first =
        is_hevc_ ? (payload[0] & 0x81) | (flags & 0x3F) << 1 : (payload[0] & 0xE0) | (flags & 0x1F);
    const std::array<std::uint8_t, 2> header{static_cast<std::uint8_t>(first), payload[1]};
    begin_nal_unit(Bytes(header).first(header_bytes()));
  } else if (!in_fragments_) {
    return false;
  }
  const Bytes data = payload.subspan(header_bytes() + 1);
  unit_.bytes.insert(unit_.bytes.end(), data.begin(), data.end());
  in_fragments_ = !is_last;
  return true;
}

void Depacketizer::begin_nal_unit(Bytes bytes) {
  unit_.bytes.resize(unit_.bytes.size() + 3);
  unit_.bytes.push_back(1);
  unit_.bytes.insert(unit_.bytes.end(), bytes.begin(), bytes.end());
}

void Depacketizer::end_picture() {
  const Bytes slices = read_packet_head(unit_.bytes, is_hevc_).slices;
  if (slices.empty() && !in_fragments_ && unit_.bytes.size() <= kMaxHeaderBytes) {
    return;  // Some cameras send parameter sets as if they were a picture.
  }
  // In both standards, the first bit after the header tells whether a slice is its picture's first.
  const bool has_start = slices.size() > header_bytes() && (slices[header_bytes()] & 0x80) != 0;
  if (!has_start && !slices.empty() && given_timestamp_ == unit_.timestamp) {
    trusts_marker_ = false;
  }
  if (!has_start || in_fragments_) {
    discard();
    return;
  }
  given_timestamp_ = unit_.timestamp;
  handle_(std::exchange(unit_, {}));
}

void Depacketizer::discard() {
  unit_.bytes.clear();
  unit_.follows_loss = true;
  in_fragments_ = false;
  given_timestamp_.reset();
}

}  // namespace skysift::rtsp
