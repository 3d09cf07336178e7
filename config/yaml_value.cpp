#include "config/yaml_value.h"

namespace skysift {

YamlValue* YamlValue::find(std::string_view name) {
  for (YamlValue& entry : children) {
    if (entry.key.value == name) {
      return &entry;
    }
  }
  return nullptr;
}

std::vector<std::string> YamlValue::keys() const {
  std::vector<std::string> names;
  names.reserve(children.size());
  for (const YamlValue& entry : children) {
    names.push_back(entry.key.value);
  }
  return names;
}

std::string_view YamlValue::shape_in_words() const {
  switch (shape) {
    case Shape::kNothing:
      return "empty";
    case Shape::kScalar:
      return "a single value";
    case Shape::kList:
      return "a list";
    case Shape::kMap:
      return "a map";
  }
  return {};
}

}  // namespace skysift
