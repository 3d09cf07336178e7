#include "pipeline/storage/file_groups.h"

#include <atomic>
#include <chrono>
#include <vector>

namespace skysift {

struct FileGroups::Group {
  static constexpr std::chrono::milliseconds kLongestWait{25};
  static constexpr std::size_t kFullFiles = 32;
  static constexpr std::int64_t kFullBytes = 1 << 20;
  /// In all groups of the process, which a slow disk would let pile up. Each holds a file descriptor.
  static constexpr std::size_t kMostWaitingFiles = 128;
  static inline std::atomic<std::size_t> waiting_files = 0;

  Group() = default;
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() { waiting_files -= files.size(); }

  /// Returns whether there is room for more.
  bool add(std::unique_ptr<AtomicFile> file) {
    const std::int64_t size = file->size();
    files.push_back(std::move(file));
    bytes += size;
    return ++waiting_files < kMostWaitingFiles && files.size() < kFullFiles && bytes + size < kFullBytes;
  }

  std::vector<std::unique_ptr<AtomicFile>> files;
  std::int64_t bytes = 0;
};

FileGroups::Committed FileGroups::commit(std::unique_ptr<AtomicFile> file,
                                         const std::function<void()>& prepare) {
  std::unique_lock lock(mutex_);
  if (open_ != nullptr) {
    if (!open_->add(std::move(file))) {
      open_ = nullptr;
      closed_.notify_all();
    }
    return {};
  }
  Group group;
  if (group.add(std::move(file)) && waits_) {
    open_ = &group;
    if (!closed_.wait_for(lock, Group::kLongestWait, [&] { return open_ != &group; })) {
      open_ = nullptr;
    }
  }
  lock.unlock();
  prepare();
  AtomicFile::commit_all(group.files);
  return {std::ssize(group.files), group.bytes};
}

void FileGroups::stop_waiting() {
  const std::lock_guard lock(mutex_);
  waits_ = false;
  open_ = nullptr;
  closed_.notify_all();
}

}  // namespace skysift
