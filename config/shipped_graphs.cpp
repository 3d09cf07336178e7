#include "config/shipped_graphs.h"

namespace skysift {

const std::map<std::string, std::string_view>& shipped_graphs() {
  static const std::map<std::string, std::string_view> graphs{
#include "generated/shipped_graphs.inc"
  };
  return graphs;
}

}  // namespace skysift
