#include "pipeline/media/nal_units.h"

#include <algorithm>
#include <array>

#include "pipeline/media/libav.h"
#include "pipeline/media/unit_bits.h"

namespace skysift {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr std::array<std::uint8_t, 3> kShortStartCode{0, 0, 1};

struct UnitType {
  PictureRole role = PictureRole::kNone;
  bool is_parameter_set = false;
  bool is_h264_sei = false;
};

/// The numbers are those of table 7-1 in each standard.
UnitType h264_type(std::uint8_t header) {
  const int type = header & 0x1F;
  if (type >= 1 && type <= 5) {
    return {type == 5 ? PictureRole::kRestart : PictureRole::kOther};
  }
  return {type == 0 ? PictureRole::kJunk : PictureRole::kNone, type == 7 || type == 8, type == 6};
}

UnitType hevc_type(std::uint8_t header) {
  const int type = header >> 1 & 0x3F;
  if (type >= 32) {
    return {PictureRole::kNone, type <= 34};
  }
  if (type >= 16 && type <= 21) {
    return {type == 21 ? PictureRole::kOpenStart : PictureRole::kRestart};
  }
  if (type >= 6 && type <= 9) {
    return {type <= 7 ? PictureRole::kLeading : PictureRole::kStraddling};
  }
  return {PictureRole::kOther};
}

/// Notes an SEI unit's recovery point, if it has one.
void read_recovery_point(Bytes unit, PacketHead& head) {
  constexpr std::size_t kRecoveryPoint = 6;
  UnitBits bits(unit.subspan(1));
  const auto next_number = [&] {
    std::size_t sum = 0;
    for (int byte = 255; byte == 255; sum += byte) {
      byte = bits.bits(8);
    }
    return sum;
  };
  while (!bits.has_failed()) {
    const std::size_t type = next_number();
    std::size_t size = next_number();
    if (type == kRecoveryPoint) {
      const int frames = bits.number();
      head.recovery_frames = std::max(head.recovery_frames, frames);
      head.recovers_exactly = frames == 0 && bits.bits(2) == 0b10;  // An exact match, and no broken link.
      return;
    }
    for (; size > 0 && !bits.has_failed(); --size) {
      bits.bits(8);
    }
  }
}

std::size_t find_start_code(Bytes bytes) {
  return std::search(bytes.begin(), bytes.end(), kShortStartCode.begin(), kShortStartCode.end()) -
         bytes.begin();
}

}  // namespace

Bytes after_start_code(Bytes bytes) {
  return bytes.subspan(std::min(find_start_code(bytes) + kShortStartCode.size(), bytes.size()));
}

PacketHead read_packet_head(Bytes packet, bool is_hevc) {
  PacketHead head;
  for (Bytes rest = after_start_code(packet); !rest.empty(); rest = after_start_code(rest)) {
    const UnitType type = is_hevc ? hevc_type(rest.front()) : h264_type(rest.front());
    if (type.role != PictureRole::kJunk) {
      head.role = type.role;
      if (type.role != PictureRole::kNone) {
        head.slices = rest;
        break;
      }
    }
    Bytes unit = rest.first(find_start_code(rest));
    rest = rest.subspan(unit.size());
    if (type.is_h264_sei && !unit.empty()) {
      read_recovery_point(unit, head);
    }
    if (type.is_parameter_set) {
      while (unit.back() == 0) {
        unit = unit.first(unit.size() - 1);
      }
      head.parameter_sets.push_back(unit);
    }
  }
  return head;
}

PacketHead read_packet_head(const AVPacket& packet, const AVCodecParameters& stream) {
  return read_packet_head(av::bytes_of(packet), stream.codec_id == AV_CODEC_ID_HEVC);
}

}  // namespace skysift
