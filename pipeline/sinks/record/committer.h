#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "pipeline/storage/atomic_file.h"
#include "pipeline/text/sparse_log.h"
#include "pipeline/threads/bounded_queue.h"

namespace skysift {

/// Commits segments on threads of its own, since syncing waits for the disk. It logs those that fail.
/// It also syncs the folders of the day and the camera, which may be new.
class Committer {
 public:
  struct Totals {
    std::int64_t files = 0;
    std::int64_t bytes = 0;
    std::int64_t failures = 0;
  };

  Committer();
  Committer(const Committer&) = delete;
  Committer& operator=(const Committer&) = delete;
  ~Committer() { finish(); }

  /// Waits only if the disk is so slow that hundreds of files are queued.
  void add(std::unique_ptr<AtomicFile> file);
  /// Waits for all that were added. No more may follow.
  Totals finish();

 private:
  void work();

  BoundedQueue<std::unique_ptr<AtomicFile>> queue_;
  std::mutex mutex_;
  Totals totals_;
  SparseLog failures_;
  std::vector<std::jthread> threads_;
};

}  // namespace skysift
