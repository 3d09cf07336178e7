#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace skysift {

/// For a kind of warning that may recur for months. Logs the first few, and then at most one a minute.
class SparseLog {
 public:
  void warn(std::string_view text);

 private:
  std::int64_t count_ = 0;
  std::chrono::steady_clock::time_point next_time_;
};

}  // namespace skysift
