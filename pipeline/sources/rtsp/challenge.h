#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace skysift::rtsp {

/// One way to log in that a camera offers. The scheme and the parameters' names are in lower case.
struct Challenge {
  std::string scheme;
  std::map<std::string, std::string> parameters = {};

  bool operator==(const Challenge&) const = default;
};

/// Those in the WWW-Authenticate headers of a reply's head, as it came (RFC 7235).
///
/// GStreamer joins the spaces within a realm, loses a last parameter that a space follows (1.22), and ends
/// the process at a space after an equals sign (CVE-2026-85150).
std::vector<Challenge> challenges_in(std::string_view head);

}  // namespace skysift::rtsp
