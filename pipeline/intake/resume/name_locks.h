#pragma once

#include <cstdint>
#include <filesystem>
#include <set>

#include "pipeline/storage/file_descriptor.h"

namespace skysift {

/// Which sources are under way, here or in another process. The locks of a process end when it does.
class NameLocks {
 public:
  enum class Attempt { kTaken, kHeldHere, kHeldElsewhere };

  /// Shares the locks with all who use this file. Throws Error.
  void share_through(const std::filesystem::path& path);

  Attempt take(std::int64_t source);
  void release(std::int64_t source);

 private:
  [[nodiscard]] bool set_lock(std::int64_t source, short type) const;

  FileDescriptor file_;
  std::set<std::int64_t> held_;
};

}  // namespace skysift
