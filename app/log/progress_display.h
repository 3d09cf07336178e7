#pragma once

#include <string>
#include <thread>

#include "pipeline/run/monitor.h"

namespace skysift {

/// Shows a job's progress while it lives: as a bar on a terminal, and otherwise as a log line now and then.
class ProgressDisplay {
 public:
  /// An `endless` run has no bar, and logs less often.
  ProgressDisplay(const Monitor& progress, bool endless);

 private:
  std::jthread thread_;
};

/// "4.2 s", "12:05" or "1:02:03".
std::string format_duration(double seconds);

/// Frames a second, with a decimal only where it matters.
std::string format_rate(double frames_per_second);

}  // namespace skysift
