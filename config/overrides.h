#pragma once

#include <span>
#include <string>

#include "config/yaml_value.h"

namespace skysift {

/// Applies `--set PATH=VALUE` texts in order. Throws UsageError, which names the `--set`.
void apply_overrides(std::span<const std::string> overrides, YamlValue& graph);

}  // namespace skysift
