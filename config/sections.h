#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "config/yaml_value.h"
#include "pipeline/graph/spec.h"

namespace skysift {

/// One of the keys at the top of a graph.
struct Section {
  std::string_view key;
  std::string_view noun;     ///< For one of its nodes.
  std::string_view example;  ///< Of a node's settings.
  bool is_typed = false;     ///< Whether its nodes have `type` and `input`.
  std::size_t max_nodes = 0;
  std::vector<NodeSpec> GraphSpec::*nodes = nullptr;
};

/// Throws UsageError, with the nearest name, if there is no such section.
const Section& find_section(const Text& key);

// Each throws UsageError unless the value is a map or empty.
void check_graph_shape(const YamlValue& graph);
void check_section_shape(const YamlValue& nodes, const Section& section);
void check_node_shape(const YamlValue& node, const Section& section);

}  // namespace skysift
