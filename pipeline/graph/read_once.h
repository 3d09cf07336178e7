#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

namespace skysift {

/// Keeps what was first made of each file that an option names. Stages are planned again for each size of
/// picture, and all results of a run must rest on one version of such a file. Thread-safe.
template <class Content>
class ReadOnce {
 public:
  explicit ReadOnce(std::function<Content(const std::string& path)> read) : read_(std::move(read)) {}

  /// Throws what `read` does, and then keeps nothing.
  const Content& operator()(const std::string& path) {
    const std::lock_guard lock(mutex_);
    const auto known = contents_.find(path);
    return known != contents_.end() ? known->second : contents_.emplace(path, read_(path)).first->second;
  }

 private:
  std::function<Content(const std::string& path)> read_;
  std::mutex mutex_;
  std::map<std::string, Content> contents_;
};

}  // namespace skysift
