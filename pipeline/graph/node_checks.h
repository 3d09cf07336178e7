#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/graph/spec.h"

namespace skysift {

inline constexpr std::size_t kMaxNameLength = 64;

/// Throws UsageError unless the names differ and are safe in topics and file names. `noun` is such as "sink".
void check_names(std::span<const NodeSpec> nodes, std::string_view noun);

/// Throws the UsageError for a node whose type is missing, or not among the known ones.
[[noreturn]] void refuse_type(const NodeSpec& node, std::string_view noun,
                              const std::vector<std::string>& known);

/// The StageType or SinkType that a node names. Throws UsageError if there is none.
template <class Type>
const Type& find_type(std::span<const Type> types, const NodeSpec& node, std::string_view noun) {
  std::vector<std::string> known;
  for (const Type& type : types) {
    if (type.name == node.type.value) {
      return type;
    }
    known.push_back(type.name);
  }
  refuse_type(node, noun, known);
}

}  // namespace skysift
