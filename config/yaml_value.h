#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pipeline/graph/spec.h"

namespace skysift {

/// A piece of YAML that knows where it was written. Aliases are replaced by copies.
struct YamlValue {
  enum class Shape { kNothing, kScalar, kList, kMap };

  Shape shape = Shape::kNothing;
  Text text;                        ///< Every value has an origin; only a scalar has text.
  Text key;                         ///< If the value is an entry of a map.
  std::vector<YamlValue> children;  ///< A list's items, or a map's entries, as written.
  bool from_file = false;           ///< If not, it is from the command line or a shipped graph.

  /// A map's entry, or null.
  [[nodiscard]] YamlValue* find(std::string_view name);
  [[nodiscard]] std::vector<std::string> keys() const;
  /// Such as "a list", for messages.
  [[nodiscard]] std::string_view shape_in_words() const;
};

}  // namespace skysift
