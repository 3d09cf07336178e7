#pragma once

#include <cstdint>
#include <string>

namespace skysift {

/// Tells what was skipped: the first few by name, and then how many there were.
class SkipLog {
 public:
  void add(const std::string& name);
  /// Sums up, and starts afresh.
  void flush();

 private:
  std::int64_t count_ = 0;
};

}  // namespace skysift
