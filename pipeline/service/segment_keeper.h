#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "pipeline/text/sparse_log.h"

namespace skysift {

/// Sees to it that cameras' open segments outlast a kill or a power cut. It syncs them twice a second, and
/// makes whole files of those that an ended process or a failed sink has left. It goes by the files alone, on
/// threads of its own, so no sink waits for it. Thread-safe.
class SegmentKeeper {
 public:
  /// Begins to mend what any camera has left in `out_dir`. The destructor waits for that.
  explicit SegmentKeeper(std::filesystem::path out_dir);

  /// The cameras that this process records.
  void add(const std::string& camera);
  void remove(const std::string& camera);

 private:
  std::set<std::filesystem::path> open_segments();
  void keep_synced(const std::stop_token& stop);
  void keep_mending(const std::stop_token& stop);
  void mend(const std::filesystem::path& open);

  const std::filesystem::path out_dir_;
  std::mutex mutex_;
  std::set<std::string> cameras_;
  SparseLog failures_;  ///< Of the mender.
  std::jthread syncer_;
  std::jthread mender_;
};

}  // namespace skysift
