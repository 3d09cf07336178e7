#include "pipeline/text/sparse_log.h"

#include <spdlog/spdlog.h>

namespace skysift {

void SparseLog::warn(std::string_view text) {
  constexpr int kLoggedInFull = 10;
  if (++count_ <= kLoggedInFull) {
    spdlog::warn("{}", text);
  } else if (const auto now = std::chrono::steady_clock::now(); now >= next_time_) {
    next_time_ = now + std::chrono::minutes(1);
    spdlog::warn("{} (warning {} of this kind; at most one a minute is listed)", text, count_);
  }
}

}  // namespace skysift
