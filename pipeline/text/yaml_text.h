#pragma once

#include <string>

namespace skysift {

/// YAML lets a CR alone end a line, but yaml-cpp does not.
inline std::string with_line_feeds(std::string bytes) {
  if (bytes.find('\0') != std::string::npos) {  // In UTF-16, that byte is also a half of other letters.
    return bytes;
  }
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == '\r' && bytes[at + 1] != '\n') {
      bytes[at] = '\n';
    }
  }
  return bytes;
}

}  // namespace skysift
