#include "pipeline/sinks/record/committer.h"

#include <utility>

#include "pipeline/storage/segment_file.h"

namespace skysift {
namespace {

constexpr std::size_t kMaxQueuedFiles = 256;  ///< Each holds a descriptor.
constexpr std::size_t kThreads = 4;           ///< File systems merge the syncs that come together.

}  // namespace

Committer::Committer() : queue_(kMaxQueuedFiles) {}

void Committer::add(std::unique_ptr<AtomicFile> file) {
  while (threads_.size() < kThreads) {
    threads_.emplace_back([this] { work(); });
  }
  queue_.push(std::move(file));
}

Committer::Totals Committer::finish() {
  queue_.close();
  threads_.clear();
  return totals_;
}

void Committer::work() {
  while (const auto file = queue_.pop()) {
    try {
      commit_segment(**file);
      const std::lock_guard lock(mutex_);
      ++totals_.files;
      totals_.bytes += (*file)->size();
    } catch (const std::exception& error) {
      const std::lock_guard lock(mutex_);
      ++totals_.failures;
      failures_.warn(error.what());
    }
  }
}

}  // namespace skysift
