#include "pipeline/intake/resume/link_copies.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/intake/sampled_file.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

/// Those that take turns are few, and looking further back would make each turn slower than the last.
constexpr int kSheltersToCompare = 16;

bool have_same_bytes(const fs::path& one, const fs::path& other, const std::stop_token& stop) {
  constexpr std::int64_t kStretch = 1 << 20;
  try {
    const SampledFile first(one);
    const SampledFile second(other);
    bool is_same = first.size() == second.size();
    for (std::int64_t offset = 0; is_same && offset < first.size();) {
      const std::string stretch = first.read(offset, std::min(kStretch, first.size() - offset));
      is_same =
          !stop.stop_requested() && !stretch.empty() && stretch == second.read(offset, std::ssize(stretch));
      offset += std::ssize(stretch);
    }
    return is_same;
  } catch (const Error&) {
    return false;
  }
}

/// `file` is whole at every moment.
void replace_with_link(const fs::path& file, const fs::path& original) {
  const fs::path draft = file.parent_path() / fmt::format(".{}.skysift-link", file.filename().string());
  if (link(original.c_str(), draft.c_str()) == 0) {
    std::rename(draft.c_str(), file.c_str());
    unlink(draft.c_str());  // It is left if that failed, or if the two were one file already.
  }
}

std::vector<fs::path> files_at(const fs::path& place) {
  std::error_code error;
  if (fs::is_regular_file(fs::symlink_status(place, error))) {
    return {place};
  }
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(place, error), end; entry != end; entry.increment(error)) {
    if (fs::is_regular_file(entry->symlink_status(error))) {
      files.push_back(entry->path());
    }
  }
  return files;
}

}  // namespace

void link_copies(const fs::path& shelter, const fs::path& result, const std::stop_token& stop) {
  const int number = std::stoi(shelter.filename());
  if (number == 1) {
    return;
  }
  for (const fs::path& file : files_at(shelter / result)) {
    const fs::path way = file.lexically_relative(shelter);
    for (int earlier = number - 1; earlier > 0 && number - earlier <= kSheltersToCompare; --earlier) {
      const fs::path twin = shelter.parent_path() / std::to_string(earlier) / way;
      if (std::error_code ignored; !fs::is_symlink(twin, ignored) && have_same_bytes(file, twin, stop)) {
        replace_with_link(file, twin);
        break;
      }
    }
  }
}

}  // namespace skysift
