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
  std::int64_t timestamp = 0;  ///< The highest one of decoding.
  std::int64_t byte = 0;       ///< After the last packet.

  void add(const AVPacket& packet);
};

/// What shows before a packet is read.
std::optional<Shortfall> shortfall_at_start(AVFormatContext& file, AVStream& stream);

/// What shows once all have been read. No more can be read after this.
std::optional<Shortfall> shortfall_at_end(AVFormatContext& file, const AVStream& stream, const Reach& reach);

}  // namespace skysift::av
