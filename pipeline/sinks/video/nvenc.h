#pragma once

#include <optional>
#include <string>

#include "pipeline/sinks/video/encoder_context.h"

namespace skysift::video {

/// FFmpeg's name for the encoder.
const char* nvenc_name(Codec codec);

/// Encodes a picture with NVENC, and returns what went wrong if anything did. That takes half a second, so
/// each codec's answer is kept. Thread-safe.
std::optional<std::string> nvenc_problem(Codec codec);

/// Throws Error if NVENC refuses: it has limits on sizes, depths and the number of sessions.
/// It takes pictures of 10 bits as P010, which the result's `pix_fmt` then says.
av::Owned<AVCodecContext> open_nvenc(const Settings& settings, const VideoForm& form, Delay delay);

}  // namespace skysift::video
