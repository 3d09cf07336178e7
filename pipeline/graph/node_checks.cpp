#include "pipeline/graph/node_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "pipeline/graph/options.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

bool is_name_character(char character) {
  const bool is_letter = (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
  const bool is_digit = character >= '0' && character <= '9';
  return is_letter || is_digit || character == '_' || character == '-';
}

}  // namespace

void check_names(std::span<const NodeSpec> nodes, std::string_view noun) {
  std::map<std::string_view, std::string_view> origins;
  for (const NodeSpec& node : nodes) {
    const std::string& name = node.name.value;
    if (name.empty() || name.size() > kMaxNameLength || !std::ranges::all_of(name, is_name_character)) {
      refuse(node.name.origin, node_label(noun, name),
             fmt::format("a name is 1 to {} ASCII letters, digits, _ and -", kMaxNameLength));
    }
    const auto [first, is_new] = origins.emplace(name, node.name.origin);
    if (!is_new) {
      refuse(node.name.origin, node_label(noun, name), fmt::format("the name is taken at {}", first->second));
    }
  }
}

void refuse_type(const NodeSpec& node, std::string_view noun, const std::vector<std::string>& known) {
  const std::string owner = node_label(noun, node.name.value);
  if (!node.type.shown().empty()) {
    refuse(node.type.origin, owner, unknown_name("type", node.type.shown(), known));
  }
  for (const Setting& setting : node.settings) {
    if (nearest_name(setting.key.value, {"type"})) {
      refuse(setting.key.origin, owner, unknown_name("key", setting.key.value, {"type"}));
    }
  }
  refuse(node.name.origin, owner, fmt::format("type is missing, expected {}", list_alternatives(known)));
}

}  // namespace skysift
