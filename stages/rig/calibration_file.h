#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace skysift::rig {

/// A value at the top of a calibration file.
struct Entry {
  std::string key;                 ///< As it was written.
  std::vector<std::string> words;  ///< Of a matrix, its elements by rows. Long lists are cut short.
  bool is_contradicted = false;    ///< The key has come again, with another value.
};

/// In lower case, with nothing but letters and digits.
std::string plain_key(std::string_view key);

/// By their plain keys.
using Entries = std::map<std::string, Entry>;

/// Reads YAML, JSON or a .xml file as OpenCV, ROS and Kalibr write them, once in a process. Throws Error
/// with the cause alone.
Entries read_entries(const std::string& path);

void add_entry(Entries& entries, std::string_view key, const Entry& entry);

}  // namespace skysift::rig
