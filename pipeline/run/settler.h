#pragma once

#include <limits>
#include <memory>
#include <thread>
#include <utility>

#include "pipeline/run/source_run.h"
#include "pipeline/threads/bounded_queue.h"

namespace skysift {

/// Ends the runs of files on a thread of its own. Their outcome handlers may wait for the disk, and the last
/// to let go of a run may be a thread that cameras depend on.
class Settler {
 public:
  Settler() = default;
  ~Settler() { finish(); }
  Settler(const Settler&) = delete;
  Settler& operator=(const Settler&) = delete;

  /// The result must not outlive the settler.
  std::shared_ptr<SourceRun> share(std::unique_ptr<SourceRun> source) {
    return {source.release(), [this](SourceRun* ended) {
              ended->carries.clear();  // Their device memory need not wait.
              ended_.push(std::unique_ptr<SourceRun>(ended));
            }};
  }

  /// Waits for those that have been let go. Later ones end where they are let go.
  void finish() {
    ended_.close();
    thread_ = {};
  }

 private:
  BoundedQueue<std::unique_ptr<SourceRun>> ended_{std::numeric_limits<std::size_t>::max()};
  std::jthread thread_{[this] {
    while (ended_.pop()) {
    }
  }};
};

}  // namespace skysift
