#pragma once

#include <string>
#include <string_view>

#include "pipeline/graph/wording.h"

namespace skysift {

/// Also true of a camera's URL with mistyped slashes, which must not be quoted as a path would be.
inline bool looks_like_url(std::string_view location) {
  const std::string lower = to_lower(location);
  return lower.find("://") != std::string::npos || lower.starts_with("rtsp:") || lower.starts_with("rtsps:");
}

}  // namespace skysift
