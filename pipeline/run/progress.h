#pragma once

#include <atomic>
#include <cstdint>

namespace skysift {

/// How far a job has come. Any thread may read it while the job runs.
struct Progress {
  std::atomic<std::int64_t> frames = 0;
  std::atomic<int> sources = 0;
  std::atomic<int> complete = 0;
  std::atomic<int> failed = 0;  ///< Refused, damaged, or not taken by a sink.

  /// Work is measured in bytes of input, since the frames of a file are not known until it is opened.
  std::atomic<double> total_work = 0;
  std::atomic<double> done_work = 0;
};

}  // namespace skysift
