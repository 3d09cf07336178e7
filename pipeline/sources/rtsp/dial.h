#pragma once

#include <stop_token>
#include <string>

#include "pipeline/sources/rtsp/gstreamer.h"

namespace skysift::rtsp {

inline constexpr guint16 kDefaultPort = 554;

/// Connects to HOST[:PORT] over TCP, at whichever of its addresses answers first. Throws Error with the
/// cause, also at `stop`.
///
/// GSocketClient would wait for minutes at an address that is silent, and ends the process if no descriptor
/// is left for its wait.
Owned<GSocket> dial(const std::string& host, const std::stop_token& stop);

}  // namespace skysift::rtsp
