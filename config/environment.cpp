#include "config/environment.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string>

#include "pipeline/text/wording.h"

namespace skysift {
namespace {

constexpr std::string_view kOpening = "${";
constexpr std::string_view kEscapedOpening = "$${";

bool is_variable_name(std::string_view name) {
  const auto is_allowed = [](unsigned char character) { return std::isalnum(character) || character == '_'; };
  return !name.empty() && std::ranges::all_of(name, is_allowed);
}

/// Takes a `${NAME}` off the front of `rest`, and returns the variable's value.
std::string_view take_variable(std::string_view& rest, const Text& whole, std::string_view owner) {
  rest.remove_prefix(kOpening.size());
  const std::size_t end = rest.find('}');
  const std::string name(rest.substr(0, end));
  if (end == std::string_view::npos || !is_variable_name(name)) {
    refuse(whole.origin, owner,
           "expected ${NAME}, with letters, digits and _ only; write $${ for a plain ${");
  }
  rest.remove_prefix(end + 1);
  const char* const value = std::getenv(name.c_str());
  if (value == nullptr) {
    refuse(whole.origin, owner, fmt::format("the environment variable {} is not set", name));
  }
  return value;
}

}  // namespace

Text expand_environment(const Text& text, std::string_view owner) {
  Text expanded{.value = "", .origin = text.origin};
  bool has_variable = false;
  std::string_view rest = text.value;
  while (!rest.empty()) {
    if (rest.starts_with(kEscapedOpening)) {
      expanded.value += kOpening;
      rest.remove_prefix(kEscapedOpening.size());
    } else if (rest.starts_with(kOpening)) {
      expanded.value += take_variable(rest, text, owner);
      has_variable = true;
    } else {
      expanded.value += rest.front();
      rest.remove_prefix(1);
    }
  }
  if (has_variable) {
    expanded.unexpanded = text.value;
  }
  return expanded;
}

}  // namespace skysift
