#pragma once

#include <map>
#include <string>
#include <string_view>

namespace skysift {

/// The text of each file in config/graphs, by its name without ".yaml".
const std::map<std::string, std::string_view>& shipped_graphs();

}  // namespace skysift
