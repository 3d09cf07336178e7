#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "pipeline/storage/atomic_file.h"

namespace skysift {

/// Commits small files from several threads in groups, since a sync costs more than making one. Thread-safe.
class FileGroups {
 public:
  /// What one call has brought to the disk.
  struct Committed {
    std::int64_t files = 0;
    std::int64_t bytes = 0;
  };

  /// The call with a group's first file waits a moment for more, calls its `prepare`, and commits them or
  /// throws Error. The others return at once. So all files are on the disk once all calls have returned.
  Committed commit(std::unique_ptr<AtomicFile> file, const std::function<void()>& prepare);
  /// From now on, no call waits for more.
  void stop_waiting();

 private:
  struct Group;

  std::mutex mutex_;
  std::condition_variable closed_;
  Group* open_ = nullptr;  ///< It belongs to the call that waits.
  bool waits_ = true;
};

}  // namespace skysift
