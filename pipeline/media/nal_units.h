#pragma once

#include <cstdint>
#include <span>
#include <vector>

struct AVCodecParameters;
struct AVPacket;

namespace skysift {

/// What a picture means for cutting a stream.
enum class PictureRole {
  kNone,        ///< The packet holds headers or markers, and no picture.
  kJunk,        ///< The packet holds nothing that belongs in a stream.
  kRestart,     ///< Nothing from here on refers to anything before it: IDR, and HEVC's BLA.
  kOpenStart,   ///< HEVC's CRA: only its leading pictures refer to what came before.
  kLeading,     ///< Follows a start, is shown before it, and needs nothing earlier (RADL).
  kStraddling,  ///< The same, but needs pictures from before the start (RASL).
  kOther,
};

struct PacketHead {
  PictureRole role = PictureRole::kJunk;
  std::vector<std::span<const std::uint8_t>> parameter_sets;  ///< Without their start codes.
  std::span<const std::uint8_t> slices;                       ///< The packet from its first slice on.
  int recovery_frames = 0;  ///< From an H.264 recovery point, if there is one.
  /// That point promises exact pictures from this one on, in the order of display, if decoding starts here.
  bool recovers_exactly = false;
};

/// What follows the first start code. Empty if there is none.
std::span<const std::uint8_t> after_start_code(std::span<const std::uint8_t> bytes);

/// Reads the units of an H.264 or HEVC packet in Annex B form, up to its first slice.
PacketHead read_packet_head(std::span<const std::uint8_t> packet, bool is_hevc);
PacketHead read_packet_head(const AVPacket& packet, const AVCodecParameters& stream);

}  // namespace skysift
