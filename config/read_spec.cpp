#include "config/read_spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "config/environment.h"
#include "config/sections.h"
#include "pipeline/graph/options.h"
#include "pipeline/text/looks_like_url.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

using Shape = YamlValue::Shape;

Text read_scalar(const YamlValue& value, std::string_view what, std::string_view owner) {
  if (value.shape != Shape::kScalar) {
    refuse(value.text.origin, owner,
           fmt::format("{} is {}, expected a single value", what, value.shape_in_words()));
  }
  return expand_environment(value.text, owner);
}

std::vector<Text> read_inputs(const YamlValue& value, std::string_view owner) {
  if (value.shape == Shape::kScalar) {
    return {expand_environment(value.text, owner)};
  }
  if (value.shape != Shape::kList) {
    refuse(value.text.origin, owner,
           fmt::format("input is {}, expected a name or a list of names", value.shape_in_words()));
  }
  std::vector<Text> inputs;
  inputs.reserve(value.children.size());
  for (const YamlValue& item : value.children) {
    inputs.push_back(read_scalar(item, "an input", owner));
  }
  return inputs;
}

std::vector<std::vector<Text>> read_rows(const YamlValue& list, std::string_view owner) {
  const auto read_row = [&](const YamlValue& row) {
    if (row.shape != Shape::kList) {
      refuse(
          row.text.origin, owner,
          fmt::format("a row of {} is {}, expected a list", in_quotes(list.key.value), row.shape_in_words()));
    }
    std::vector<Text> items;
    items.reserve(row.children.size());
    for (const YamlValue& item : row.children) {
      items.push_back(read_scalar(item, "an item of " + in_quotes(list.key.value), owner));
    }
    return items;
  };
  if (list.children.empty() || list.children.front().shape != Shape::kList) {
    return {read_row(list)};
  }
  std::vector<std::vector<Text>> rows;
  std::ranges::transform(list.children, std::back_inserter(rows), read_row);
  return rows;
}

/// A URL or a login stays as it is, since with a folder in front it would be printed like any path.
std::string starting_at(const std::filesystem::path& folder, const std::string& place) {
  std::error_code ignored;
  const bool is_login = may_be_login(place) && !std::filesystem::exists(folder / place, ignored);
  return place.empty() || looks_like_url(place) || is_login ? place : (folder / place).string();
}

Setting read_setting(const YamlValue& entry, const Section& section, const std::filesystem::path& folder,
                     std::string_view owner) {
  if (entry.shape == Shape::kList && section.is_typed) {
    return {entry.key, entry.text, read_rows(entry, owner)};
  }
  Setting setting{entry.key, read_scalar(entry, in_quotes(entry.key.value), owner)};
  setting.folder = entry.from_file ? folder : "";
  const std::string& key = entry.key.value;
  if (!section.is_typed && (key == "path" || key == "left" || key == "right")) {
    setting.value.value = starting_at(setting.folder, setting.value.value);
  }
  return setting;
}

/// Names the two usual slips behind a setting that has no single value.
void check_for_slips(const YamlValue& entry, const Section& section, std::string_view owner) {
  const Text& key = entry.key;
  if (entry.shape == Shape::kList && section.is_typed && nearest_name(key.value, {"input"})) {
    refuse(key.origin, owner, unknown_name("key", key.value, {"input"}));
  }
  const std::size_t colon = key.value.find(':');
  if (entry.shape == Shape::kNothing && colon != std::string::npos) {
    refuse(key.origin, owner,
           fmt::format("a space is missing after {}", in_quotes(key.value.substr(0, colon + 1))));
  }
}

NodeSpec read_node(const YamlValue& node, const Section& section, const std::filesystem::path& folder) {
  check_node_shape(node, section);
  const std::string owner = node_label(section.noun, node.key.value);
  NodeSpec spec;
  spec.name = node.key;
  bool has_url = false;
  for (const YamlValue& entry : node.children) {
    const std::string& key = entry.key.value;
    if (has_url && entry.shape == Shape::kNothing) {  // The key may be the rest of a password.
      refuse(entry.key.origin, owner, "a key has no value; inside {...}, a URL with a comma needs quotes");
    }
    has_url = has_url || looks_like_url(entry.text.value);
    if (section.is_typed && key == "type") {
      spec.type = read_scalar(entry, key, owner);
    } else if (section.is_typed && key == "input") {
      spec.inputs = read_inputs(entry, owner);
    } else {
      check_for_slips(entry, section, owner);
      spec.settings.push_back(read_setting(entry, section, folder, owner));
    }
  }
  return spec;
}

}  // namespace

GraphSpec read_spec(const YamlValue& graph, const std::string& file) {
  check_graph_shape(graph);
  if (graph.children.empty()) {
    refuse(file, "the graph is empty, expected stages and sinks");
  }
  const std::filesystem::path folder = std::filesystem::path(file).parent_path();
  GraphSpec spec;
  spec.origin = file;
  for (const YamlValue& nodes : graph.children) {
    const Section& section = find_section(nodes.key);
    check_section_shape(nodes, section);
    if (nodes.children.size() > section.max_nodes) {
      refuse(nodes.key.origin, fmt::format("{} {} are past the limit of {}", nodes.children.size(),
                                           section.key, section.max_nodes));
    }
    for (const YamlValue& node : nodes.children) {
      (spec.*section.nodes).push_back(read_node(node, section, folder));
    }
  }
  return spec;
}

}  // namespace skysift
