#include "config/sections.h"

#include <fmt/format.h>

#include <array>
#include <string>

#include "config/graph_limits.h"
#include "pipeline/graph/options.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

constexpr std::array<Section, 3> kSections{{
    {"sources", "source", "{path: PATH}", false, kMaxSources, &GraphSpec::sources},
    {"stages", "stage", "{type: TYPE, input: NAME}", true, kMaxStages, &GraphSpec::stages},
    {"sinks", "sink", "{type: TYPE, input: NAME}", true, kMaxSinks, &GraphSpec::sinks},
}};

bool is_map_or_empty(const YamlValue& value) {
  return value.shape == YamlValue::Shape::kMap || value.shape == YamlValue::Shape::kNothing;
}

}  // namespace

const Section& find_section(const Text& key) {
  std::vector<std::string> known;
  for (const Section& section : kSections) {
    if (section.key == key.value) {
      return section;
    }
    known.emplace_back(section.key);
  }
  refuse(key.origin, unknown_name("section", key.value, known));
}

void check_graph_shape(const YamlValue& graph) {
  if (!is_map_or_empty(graph)) {
    refuse(graph.text.origin, fmt::format("the graph is {}, expected a map with sources, stages and sinks",
                                          graph.shape_in_words()));
  }
}

void check_section_shape(const YamlValue& nodes, const Section& section) {
  if (!is_map_or_empty(nodes)) {
    refuse(nodes.text.origin, fmt::format("{} is {}, expected a map with entries such as NAME: {}",
                                          section.key, nodes.shape_in_words(), section.example));
  }
}

void check_node_shape(const YamlValue& node, const Section& section) {
  if (!is_map_or_empty(node)) {
    refuse(node.text.origin, node_label(section.noun, node.key.value),
           fmt::format("it is {}, expected a map such as {}", node.shape_in_words(), section.example));
  }
}

}  // namespace skysift
