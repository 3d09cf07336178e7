#pragma once

#include "pipeline/sinks/video/encoder_context.h"

namespace skysift::video {

/// FFmpeg's name for the encoder.
const char* software_encoder_name(Codec codec);

bool is_x264(const AVCodecContext& encoder);

/// x264 or x265. With Delay::kAny, the bytes are the same on every machine. Throws Error.
av::Owned<AVCodecContext> open_software_encoder(const Settings& settings, const VideoForm& form, Delay delay,
                                                bool is_live);

/// x264 begins its first packet with a list of its settings, the number of threads among them.
void drop_settings_text(const AVCodecContext& encoder, AVPacket& first);

}  // namespace skysift::video
