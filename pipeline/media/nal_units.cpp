#include "pipeline/media/nal_units.h"

#include <algorithm>
#include <array>
#include <bit>

#include "pipeline/media/libav.h"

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
  std::vector<std::uint8_t> payload;
  for (std::size_t i = 1; i < unit.size(); ++i) {
    if (i < 3 || unit[i] != 3 || unit[i - 1] != 0 || unit[i - 2] != 0) {  // 00 00 03 stands for 00 00.
      payload.push_back(unit[i]);
    }
  }
  std::size_t at = 0;
  const auto next_byte = [&] { return at < payload.size() ? payload[at++] : std::uint8_t{0}; };
  const auto next_number = [&] {
    std::size_t sum = 0;
    for (std::uint8_t byte = 255; byte == 255; sum += byte) {
      byte = next_byte();
    }
    return sum;
  };
  while (at < payload.size()) {
    const std::size_t type = next_number();
    const std::size_t size = next_number();
    if (type == kRecoveryPoint) {
      std::uint32_t bits = 0;
      for (int i = 0; i < 4; ++i) {
        bits = bits << 8 | next_byte();
      }
      const int length = 2 * std::countl_zero(bits) + 1;  // An Exp-Golomb code.
      const int frames = length < 32 ? static_cast<int>(bits >> (32 - length)) - 1 : 0;
      head.recovery_frames = std::max(head.recovery_frames, frames);
      head.recovers_exactly = bits >> 29 == 0b110;  // No frames, an exact match, and no broken link.
      return;
    }
    at += size;
  }
}

std::size_t find_start_code(Bytes bytes) {
  return std::search(bytes.begin(), bytes.end(), kShortStartCode.begin(), kShortStartCode.end()) -
         bytes.begin();
}

}  // namespace

PacketHead read_packet_head(Bytes packet, bool is_hevc) {
  PacketHead head;
  Bytes rest = packet.subspan(find_start_code(packet));
  while (rest.size() > kShortStartCode.size()) {
    rest = rest.subspan(kShortStartCode.size());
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
    if (type.is_h264_sei) {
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
