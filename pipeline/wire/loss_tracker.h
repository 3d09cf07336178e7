#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "pipeline/wire/header.h"

namespace skysift {

/// Follows each topic's sequence numbers, to tell what a reader did not get.
class LossTracker {
 public:
  /// Returns a line for each loss that this header reveals: a gap, or a source that is not complete.
  std::vector<std::string> observe(const WireHeader& header);

  /// Returns the topics that have begun but not ended, and forgets them.
  std::vector<std::string> take_unfinished();

 private:
  std::map<std::string, std::int64_t> next_sequence_;  ///< Of unfinished topics only.
};

}  // namespace skysift
