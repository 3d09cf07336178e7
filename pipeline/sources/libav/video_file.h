#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "pipeline/sources/libav/libav.h"

// Opening a video file, and what its container says of its length.

namespace skysift::av {

/// Opens the file and probes its streams. Throws Error, with the cause, if it is no video file.
Owned<AVFormatContext> open_video_file(const std::filesystem::path& path,
                                       const std::function<void(const std::string&)>& on_damage);

/// When the header says that the video was taken; empty if it does not, or cannot be read.
std::string creation_time(const std::filesystem::path& path);

struct FirstPacket {
  std::string bytes;      ///< Empty if the video cannot be read.
  bool is_whole = false;  ///< Another one follows, so a copy that grows will not change it.
};

FirstPacket first_video_packet(const std::filesystem::path& path);

/// The largest video that is not cover art. The file's other streams are set to be discarded.
AVStream* select_main_video(AVFormatContext& file);

/// Says so if the index points past the end of the file.
std::optional<std::string> index_shortfall(AVFormatContext& file, AVStream& stream);

/// Says so if the header promises more than there was up to the last timestamp, `reached`.
std::optional<std::string> length_shortfall(const AVFormatContext& file, const AVStream& stream,
                                            std::int64_t reached);

/// MPEG-TS gives no frame its length, so this is the only sign that the last one is incomplete.
bool ends_inside_transport_packet(AVFormatContext& file);

}  // namespace skysift::av
