#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

#include "pipeline/text/wording.h"

namespace skysift {

/// A finite number as a user writes it, whatever the locale.
inline std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  double number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size() || !std::isfinite(number)) {
    return std::nullopt;
  }
  return number;
}

}  // namespace skysift
