#pragma once

#include <string_view>

#include "pipeline/graph/spec.h"

namespace skysift {

/// Replaces each `${NAME}` by that environment variable, once, and each `$${` by `${`.
/// Throws UsageError, which names `owner`, if a variable is not set.
Text expand_environment(const Text& text, std::string_view owner);

}  // namespace skysift
