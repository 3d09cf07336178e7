#include "pipeline/wire/recording_finder.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "pipeline/core/error.h"

namespace skysift {

namespace fs = std::filesystem;

RecordingFinder::RecordingFinder(fs::path path) : root_(std::move(path)), pending_{root_} {}

std::optional<fs::path> RecordingFinder::next() {
  while (!pending_.empty()) {
    fs::path path = std::move(pending_.back());
    pending_.pop_back();
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      found_any_ = true;
      return path;
    }
    list(path);
  }
  if (!found_any_) {
    throw Error(fmt::format("{}: the folder has no recordings", root_.string()));
  }
  return std::nullopt;
}

void RecordingFinder::list(const fs::path& folder) {
  std::set<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    std::error_code ignored;
    const bool is_wanted =
        entry->is_directory(ignored) ? !entry->is_symlink(ignored) : name.ends_with(".msgpack");
    if (is_wanted && !name.starts_with('.')) {
      found.insert(entry->path());
    }
  }
  if (error) {
    throw Error(fmt::format("{}: {}", folder.string(), error.message()));
  }
  pending_.insert(pending_.end(), found.rbegin(), found.rend());
}

}  // namespace skysift
