#pragma once

#include <optional>
#include <string>

namespace skysift::http {

struct Arguments {
  std::optional<std::string> address;  ///< Unset without --http.
  std::optional<std::string> token_file;
  int stuck_after = 300;  ///< Seconds.
};

}  // namespace skysift::http
