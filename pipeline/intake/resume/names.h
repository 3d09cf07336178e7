#pragma once

#include <string>
#include <string_view>

namespace skysift {

/// The same for names that differ only in letter case, since some file systems take those for one.
std::string name_key(std::string_view name);

/// "day1/a.mp4" and 2 give "day1/a~2.mp4".
std::string numbered_name(const std::string& name, int number);

}  // namespace skysift
