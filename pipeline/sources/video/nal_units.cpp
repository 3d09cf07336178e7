#include "pipeline/sources/video/nal_units.h"

#include <algorithm>
#include <array>

namespace skysift {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr std::array<std::uint8_t, 3> kStartCode{0, 0, 1};

struct UnitType {
  PictureRole role = PictureRole::kNone;
  bool is_parameter_set = false;
};

/// The numbers are those of table 7-1 in each standard.
UnitType h264_type(std::uint8_t header) {
  const int type = header & 0x1F;
  if (type >= 1 && type <= 5) {
    return {type == 5 ? PictureRole::kRestart : PictureRole::kOther};
  }
  return {type == 0 ? PictureRole::kJunk : PictureRole::kNone, type == 7 || type == 8};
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

std::size_t find_start_code(Bytes bytes) {
  return std::search(bytes.begin(), bytes.end(), kStartCode.begin(), kStartCode.end()) - bytes.begin();
}

}  // namespace

PacketHead read_packet_head(Bytes packet, bool is_hevc) {
  PacketHead head;
  Bytes rest = packet.subspan(find_start_code(packet));
  while (rest.size() > kStartCode.size()) {
    rest = rest.subspan(kStartCode.size());
    const UnitType type = is_hevc ? hevc_type(rest.front()) : h264_type(rest.front());
    if (type.role != PictureRole::kJunk) {
      head.role = type.role;
      if (type.role != PictureRole::kNone) {
        break;
      }
    }
    Bytes unit = rest.first(find_start_code(rest));
    rest = rest.subspan(unit.size());
    if (type.is_parameter_set) {
      while (unit.back() == 0) {
        unit = unit.first(unit.size() - 1);
      }
      head.parameter_sets.push_back(unit);
    }
  }
  return head;
}

}  // namespace skysift
