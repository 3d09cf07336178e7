#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "pipeline/core/provenance.h"
#include "pipeline/sinks/video/pictures.h"
#include "pipeline/sinks/video/settings.h"

namespace skysift::video {

/// How many pictures an encoder may hold back to do better: any number, about twenty, or none.
enum class Delay { kAny, kShort, kNone };

/// It may take the packet's content. Timestamps are in the form's ticks.
using PacketHandler = std::function<void(AVPacket&)>;

/// What a video is, whichever encoder makes it.
struct VideoForm {
  PictureForm pictures;
  AVRational tick;
  AVRational usual_rate;
  ColorTags tags = {};
};

/// The tags that are true of a sink's pictures, from its first.
ColorTags tags_for(const Settings& settings, const Message& first);

/// Not yet open. Throws Error if FFmpeg has no such encoder.
av::Owned<AVCodecContext> make_encoder_context(const char* name, const VideoForm& form);

using EncoderOptions = std::vector<std::pair<const char*, std::string>>;

/// Throws Error, also for an option that the encoder lacks.
void open_encoder_context(AVCodecContext& codec, const EncoderOptions& options);

}  // namespace skysift::video
