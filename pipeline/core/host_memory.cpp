#include "pipeline/core/host_memory.h"

#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

/// The lines of a file that start with a name and a number.
std::map<std::string, std::size_t> figures_in(const fs::path& file) {
  std::map<std::string, std::size_t> figures;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    std::string name;
    std::size_t value = 0;
    if (std::istringstream(line) >> name >> value) {
      figures[name] = value;
    }
  }
  return figures;
}

std::size_t left_in_machine(const fs::path& root) {
  auto kibibytes = figures_in(root / "proc/meminfo");
  return kibibytes.contains("MemAvailable:") ? 1024 * (kibibytes["MemAvailable:"] + kibibytes["SwapFree:"])
                                             : kNoLimit;
}

/// For both versions of control groups; each lacks the other's names.
std::size_t left_in_group(const fs::path& group) {
  std::size_t limit = 0;
  if (!(std::ifstream(group / "memory.max") >> limit) &&
      !(std::ifstream(group / "memory.limit_in_bytes") >> limit)) {
    return kNoLimit;
  }
  auto bytes = figures_in(group / "memory.stat");
  const std::size_t used =
      std::max(bytes["anon"] + bytes["shmem"], bytes["total_rss"] + bytes["total_shmem"]);
  return limit - std::min(limit, used);
}

/// In a container, the top of the tree is the container's own group, and the rest of the path may not exist.
std::size_t left_along(fs::path group, const fs::path& path) {
  std::size_t left = left_in_group(group);
  for (const fs::path& name : path.relative_path()) {
    left = std::min(left, left_in_group(group /= name));
  }
  return left;
}

}  // namespace

std::size_t available_memory(const fs::path& root) {
  std::size_t left = left_in_machine(root);
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controller, path; std::getline(groups, id, ':') &&
                                         std::getline(groups, controller, ':') &&
                                         std::getline(groups, path);) {
    if (controller.empty() || controller == "memory") {
      left = std::min(left, left_along(root / "sys/fs/cgroup" / controller, path));
    }
  }
  return left;
}

// Where a program has another allocator, the first call sets glibc's up, and a second beside it would crash.
void release_freed_memory() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  malloc_trim(0);
}

}  // namespace skysift
