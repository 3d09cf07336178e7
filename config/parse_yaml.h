#pragma once

#include <string>

#include "config/yaml_value.h"

namespace skysift {

/// The bytes of one YAML document, and what messages call it.
struct YamlInput {
  std::string name;
  std::string bytes;
  bool has_lines = true;   ///< Whether origins are "NAME:LINE", or only "NAME".
  bool from_file = false;  ///< Passed on to each value.
};

/// Throws UsageError for wrong syntax, a duplicate key or a second document, and as soon as the document
/// passes a limit of graph_limits.h.
YamlValue parse_yaml(const YamlInput& input);

}  // namespace skysift
