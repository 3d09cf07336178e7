#pragma once

#include <chrono>
#include <filesystem>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "pipeline/text/sparse_log.h"

namespace skysift {

/// Deletes cameras' recordings and videos once they are old, on a thread of its own. Thread-safe.
class SegmentExpiry {
 public:
  using Hours = std::chrono::duration<double, std::chrono::hours::period>;

  SegmentExpiry(std::filesystem::path out_dir, Hours age);

  /// Only the segments of cameras that have been added, and not removed, are deleted.
  void add(const std::string& camera);
  void remove(const std::string& camera);

 private:
  void run(const std::stop_token& stop);
  void sweep(const std::filesystem::path& camera_folder, const std::stop_token& stop);

  const std::filesystem::path out_dir_;
  const std::chrono::milliseconds age_;
  std::mutex mutex_;
  std::set<std::string> cameras_;
  SparseLog failures_;
  std::jthread thread_;
};

}  // namespace skysift
