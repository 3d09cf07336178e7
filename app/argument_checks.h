#pragma once

#include <functional>
#include <string>

namespace skysift {

/// Why this is no name for a file or a folder, or nothing.
std::string check_path_argument(const std::string& path);

/// For the parser's `transform`: takes numbers as a graph does, and throws its ValidationError for all else.
/// The parser's own ranges let "nan" through, and read 010 as 8.
using NumberReader = std::function<std::string(std::string)>;
NumberReader number_in(double least, double most);
NumberReader whole_number_in(int least, int most);

}  // namespace skysift
