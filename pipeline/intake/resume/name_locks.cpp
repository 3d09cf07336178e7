#include "pipeline/intake/resume/name_locks.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <tuple>

#include "pipeline/core/error.h"
#include "pipeline/text/describe.h"

namespace skysift {

void NameLocks::share_through(const std::filesystem::path& path) {
  file_ = FileDescriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file_) {
    const std::string cause = errno_text();
    throw Error(fmt::format("cannot keep the state in {}: {}", path.string(), cause));
  }
}

NameLocks::Attempt NameLocks::take(std::int64_t source) {
  if (held_.contains(source)) {
    return Attempt::kHeldHere;
  }
  if (!set_lock(source, F_WRLCK)) {
    return Attempt::kHeldElsewhere;
  }
  held_.insert(source);
  return Attempt::kTaken;
}

void NameLocks::release(std::int64_t source) {
  held_.erase(source);
  std::ignore = set_lock(source, F_UNLCK);
}

/// False only if another has the lock.
bool NameLocks::set_lock(std::int64_t source, short type) const {
  struct flock byte {};
  byte.l_type = type;
  byte.l_whence = SEEK_SET;
  byte.l_start = source;
  byte.l_len = 1;
  return !file_ || fcntl(file_.get(), F_OFD_SETLK, &byte) == 0 || (errno != EAGAIN && errno != EACCES);
}

}  // namespace skysift
