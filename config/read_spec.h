#pragma once

#include <string>

#include "config/yaml_value.h"
#include "pipeline/graph/spec.h"

namespace skysift {

/// Checks the shape of a graph's YAML, fills in `${NAME}`, and makes the source paths that `file` holds
/// relative to its folder. Throws UsageError.
GraphSpec read_spec(const YamlValue& graph, const std::string& file);

}  // namespace skysift
