#include "config/overrides.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "config/parse_yaml.h"
#include "config/sections.h"
#include "pipeline/graph/options.h"
#include "pipeline/text/looks_like_url.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

constexpr std::string_view kUsage =
    "expected SECTION.NAME.KEY=VALUE, such as stages.features.max_keypoints=8192";

struct Override {
  std::vector<Text> path;  ///< A section, then perhaps a node, then perhaps one of its keys.
  YamlValue value;         ///< If empty, the entry is removed.
};

/// A node that exists only because one of its keys was set. It is new, or its name is misspelt.
struct ImpliedNode {
  Text section;
  Text name;
  std::vector<std::string> known;
};

std::vector<Text> split_path(std::string_view path, const std::string& origin) {
  std::vector<Text> parts{{"", origin}};
  for (const char character : path) {
    if (character == '.') {
      parts.push_back({"", origin});
    } else {
      parts.back().value += character;
    }
  }
  for (const Text& part : parts) {
    if (part.value.empty() || parts.size() > 3) {
      refuse(origin, kUsage);
    }
  }
  return parts;
}

Override parse_override(const std::string& text) {
  const std::size_t equals = text.find('=');
  // Errors quote the origin before it is known which option is meant.
  const std::string key = text.substr(0, equals);
  const bool names_secret = key.ends_with("secret_key") || key.ends_with("allowed_keys") ||
                            key.ends_with("url") || key.ends_with("password") ||
                            text.find("secret_key", equals) != std::string::npos;
  const bool is_secret = equals != std::string::npos && (names_secret || may_hold_password(text));
  const std::string origin = "--set " + without_password(is_secret ? key + "=***" : text);
  if (equals == std::string::npos) {
    refuse(origin, kUsage);
  }
  const std::string_view path = trim(std::string_view(text).substr(0, equals));
  const std::string value(trim(std::string_view(text).substr(equals + 1)));
  Override result{split_path(path, origin), parse_yaml({.name = origin, .bytes = value, .has_lines = false})};
  if (result.value.shape == YamlValue::Shape::kNothing && to_lower(value) != "null") {
    refuse(origin, value.empty() ? "the value is empty; write null to remove an entry"
                                 : "YAML reads this value as empty; put it in quotes");
  }
  result.value.key = result.path.back();
  return result;
}

/// The entry of `map` under `key`, which is added as an empty one if it is missing.
YamlValue& entry_of(YamlValue& map, const Text& key) {
  if (YamlValue* entry = map.find(key.value)) {
    return *entry;
  }
  map.shape = YamlValue::Shape::kMap;
  YamlValue& entry = map.children.emplace_back();
  entry.key = key;
  entry.text.origin = key.origin;
  return entry;
}

/// `what` names the map's entries in messages.
void put_or_remove(YamlValue& map, YamlValue value, std::string_view what) {
  const Text key = value.key;
  if (value.shape != YamlValue::Shape::kNothing) {
    entry_of(map, key) = std::move(value);
  } else if (std::erase_if(map.children, [&](auto& entry) { return entry.key.value == key.value; }) == 0) {
    refuse(key.origin, "nothing to remove", unknown_name(what, key.value, map.keys()));
  }
}

/// Catches NAME.KEY, the likeliest slip.
void check_has_section(const std::vector<Text>& path, YamlValue& graph) {
  if (path.size() != 2 || graph.find(path[0].value) != nullptr) {
    return;
  }
  for (YamlValue& section : graph.children) {
    if (section.find(path[0].value) != nullptr) {
      refuse(path[0].origin,
             fmt::format("the path is {}.{}.{}", section.key.value, path[0].value, path[1].value));
    }
  }
}

void apply_override(Override change, YamlValue& graph, std::vector<ImpliedNode>& implied) {
  check_has_section(change.path, graph);
  const Section& section = find_section(change.path[0]);
  if (change.path.size() == 1) {
    put_or_remove(graph, std::move(change.value), "section");
    return;
  }
  YamlValue& nodes = entry_of(graph, change.path[0]);
  check_section_shape(nodes, section);
  if (change.path.size() == 2) {
    put_or_remove(nodes, std::move(change.value), section.noun);
    return;
  }
  if (nodes.find(change.path[1].value) == nullptr) {
    implied.push_back({change.path[0], change.path[1], nodes.keys()});
  }
  YamlValue& node = entry_of(nodes, change.path[1]);
  check_node_shape(node, section);
  if (change.value.shape == YamlValue::Shape::kNothing && node.children.empty()) {
    return;  // The node's name or its missing keys are the fault to report.
  }
  put_or_remove(node, std::move(change.value), "key");
}

/// An implied node counts as new if it ends up with the keys that every node of its section needs.
void check_is_new(const ImpliedNode& implied, YamlValue& graph) {
  YamlValue* nodes = graph.find(implied.section.value);
  YamlValue* node = nodes == nullptr ? nullptr : nodes->find(implied.name.value);
  if (node == nullptr) {
    return;
  }
  const Section& section = find_section(implied.section);
  const auto has = [&](std::string_view key) { return node->find(key) != nullptr; };
  if (section.is_typed ? has("type") && has("input") : has("path") || has("url") || has("left")) {
    return;
  }
  refuse(implied.name.origin,
         fmt::format("{} (a new {} needs {})", unknown_name(section.noun, implied.name.value, implied.known),
                     section.noun, section.is_typed ? "a type and an input" : "a path or a url"));
}

}  // namespace

void apply_overrides(std::span<const std::string> overrides, YamlValue& graph) {
  check_graph_shape(graph);
  std::vector<ImpliedNode> implied;
  for (const std::string& text : overrides) {
    apply_override(parse_override(text), graph, implied);
  }
  for (const ImpliedNode& node : implied) {
    check_is_new(node, graph);
  }
}

}  // namespace skysift
