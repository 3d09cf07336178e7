#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "pipeline/media/libav.h"

// The signs that a file is cut short. libavformat takes most such files for whole ones.

namespace skysift::av {

struct Shortfall {
  std::string cause;
  bool is_in_last_packet = false;  ///< That packet may be incomplete, and nothing marks it so.
};

/// How far the packets of a stream have come.
struct Reach {
  std::int64_t packets = 0;
  std::int64_t last_start = 0;  ///< The byte at which the last packet with a known place begins,
  std::int64_t byte = 0;        ///< and that after the last packet.
  double seconds = 0;           ///< The latest time of decoding.
  double last_step = 0;         ///< The seconds from the packet before to that one.
  double sound_seconds = 0;     ///< The same for the sound, if `needs_sound`.

  void add(const AVPacket& packet, const AVStream& stream);
};

/// Whether the length in the header is also that of the sound, which `Reach` must then be given too.
bool needs_sound(const AVFormatContext& file);

/// What shows before a packet is read.
std::optional<Shortfall> shortfall_at_start(AVFormatContext& file, AVStream& stream);

/// What shows once all have been read. No more can be read after this.
std::optional<Shortfall> shortfall_at_end(AVFormatContext& file, const AVStream& stream, const Reach& reach);

}  // namespace skysift::av
