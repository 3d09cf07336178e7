#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "pipeline/wire/header.h"

namespace skysift {

/// Follows each topic's sequence numbers, to tell what a reader did not get.
/// A camera can be joined at any point, and ends only by being stopped, so neither is a loss.
class LossTracker {
 public:
  /// Returns a line for each loss that this header reveals: a gap, or a file that is not complete.
  std::vector<std::string> observe(const WireHeader& header);

  /// Returns the topics that have begun but not ended, and forgets everything.
  std::vector<std::string> take_unfinished();

 private:
  struct Position {
    std::int64_t next_sequence = 0;
    bool has_ended = false;
  };
  using Positions = std::map<std::string, Position>;

  Positions files_;    ///< Of unfinished topics only.
  Positions cameras_;  ///< Kept after an end, since a recording's next segment goes on from it.
};

}  // namespace skysift
