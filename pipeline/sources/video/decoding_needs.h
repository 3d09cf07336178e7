#pragma once

#include <cstddef>

#include "pipeline/media/demuxer.h"
#include "pipeline/sources/reader.h"

// What decoding a video takes of the DecodeBudget.

namespace skysift {

/// About what one session holds in reference pictures, in hardware or in software.
std::size_t session_bytes(const AVCodecParameters& stream);
/// About what one decoded picture takes.
std::size_t picture_bytes(const AVCodecParameters& stream, const ReadContext& context);
/// What a video's frames take while the receiver looks ahead.
std::size_t held_bytes(const Demuxer& demuxer, const ReadContext& context);

}  // namespace skysift
