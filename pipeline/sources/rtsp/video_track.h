#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace skysift::rtsp {

/// What a camera's session description says of its video.
struct VideoTrack {
  bool is_hevc = false;
  int payload_type = 0;
  std::vector<std::uint8_t> parameter_sets;  ///< In Annex B form. Empty if they come with the video only.
  std::string control;                       ///< The track's URL, which may be relative or empty.
  std::string session_control;               ///< The same for the whole session.
};

/// The first H.264 or HEVC track of an SDP text. Throws Error if there is none that can be read.
VideoTrack find_video_track(std::string_view description);

/// The URL for `control`, which is relative to the URL `base` unless it is absolute. Whatever host it names,
/// the result names `host`: cameras behind a router give their inner address, and no other host is to be
/// asked.
std::string control_url(const std::string& host, std::string_view base, std::string_view control);

}  // namespace skysift::rtsp
