#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/graph/spec.h"

namespace skysift {

/// Reads a shipped graph or a YAML file, applies the `--set PATH=VALUE` texts in order, and fills in
/// `${NAME}` from the environment. A shipped graph's name wins over a file of the same name.
///
/// Throws UsageError, which names the file and line or the `--set`.
GraphSpec load_graph(const std::string& file_or_shipped_name, std::span<const std::string> overrides);

/// In alphabetical order.
std::vector<std::string> shipped_graph_names();

}  // namespace skysift
