#pragma once

#include <filesystem>
#include <memory>

#include "pipeline/graph/source_spec.h"
#include "pipeline/telemetry/track.h"

struct AVFormatContext;
struct AVStream;

namespace skysift::telemetry {

/// Whether a container has a stream of KLV or of text subtitles.
bool may_embed_telemetry(const AVFormatContext& file);

/// Follows the first such stream that gives a record. The file gets a demuxer of its own, so that the result
/// does not depend on how far ahead the decoders read. `video` is of the decoders' demuxer.
/// Throws Error, with the cause alone.
std::unique_ptr<Track> open_embedded(const std::filesystem::path& path, const AVStream& video,
                                     CoordinateOrder order, const ProblemHandler& on_damage);

}  // namespace skysift::telemetry
