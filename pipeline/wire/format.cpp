#include "pipeline/wire/format.h"

#include <fmt/format.h>

#include "pipeline/text/describe.h"

namespace skysift {

std::string topic_of(std::string_view stage, std::string_view source) {
  return escape_invalid_utf8(fmt::format("{}/{}/", stage, source));
}

std::string topic_prefix(std::string_view topic) {
  std::string prefix = escape_invalid_utf8(topic);
  if (!prefix.empty() && !prefix.ends_with('/')) {
    prefix += '/';
  }
  return prefix;
}

}  // namespace skysift
