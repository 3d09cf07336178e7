#pragma once

#include <string>

#include "pipeline/media/libav.h"

namespace skysift::telemetry {

/// Whether the stream holds subtitles that `text_of` can read.
bool is_text(const AVStream& stream);

/// A cue's lines, each ended by a line feed.
std::string text_of(const AVPacket& packet, AVCodecID codec);

}  // namespace skysift::telemetry
