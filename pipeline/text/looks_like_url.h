#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>

#include "pipeline/text/wording.h"

namespace skysift {

/// Also true of a camera's URL with mistyped slashes, which must not be quoted as a path would be.
inline bool looks_like_url(std::string_view location) {
  const std::string lower = to_lower(location);
  return lower.find("://") != std::string::npos || lower.starts_with("rtsp:") || lower.starts_with("rtsps:");
}

/// Whether `path` has the form USER:PASSWORD@HOST, and does not exist. A folder before the colon makes it a
/// path, unless that is a mistyped scheme.
inline bool may_be_login(std::string_view path) {
  const std::size_t colon = path.find(':');
  if (colon == std::string::npos || path.find('@', colon) == std::string::npos) {
    return false;
  }
  const std::string before = to_lower(path.substr(0, colon));
  const bool is_in_folder = std::filesystem::path(before).parent_path().has_relative_path() &&
                            before.find("//") == std::string::npos && !before.starts_with("rtsp/");
  std::error_code ignored;
  return !is_in_folder && !std::filesystem::exists(path, ignored);
}

/// Where the part of a user's text begins that may hold a password, or npos. That is all after the scheme of
/// a camera's URL, since some take the password in the path, and of any other URL that has a login.
/// Of a login without a scheme, it is all after the user.
inline std::size_t start_of_secret(std::string_view text) {
  const std::string lower = to_lower(text);
  const std::size_t slashes = lower.find("://");
  const bool has_login = slashes != std::string::npos && !lower.starts_with("ipc://") &&
                         lower.find('@', lower.find(':', slashes + 1)) != std::string::npos;
  std::size_t scheme_end = has_login ? slashes : std::string::npos;
  for (const std::string_view scheme : {"rtsp:/", "rtsps:/"}) {
    if (const std::size_t at = lower.find(scheme); at != std::string::npos) {
      scheme_end = std::min(scheme_end, lower.find(':', at));
    }
  }
  if (scheme_end == std::string::npos && slashes == std::string::npos && may_be_login(text)) {
    return text.find(':') + 1;
  }
  return scheme_end == std::string::npos ? scheme_end : lower.find_first_not_of('/', scheme_end + 1);
}

inline bool may_hold_password(std::string_view text) {
  return start_of_secret(text) != std::string::npos;
}

/// A user's text as it may be printed, wherever it was put: "rtsp://***" for a camera's URL.
inline std::string without_password(std::string_view text) {
  return std::string(text.substr(0, start_of_secret(text))) + (may_hold_password(text) ? "***" : "");
}

}  // namespace skysift
