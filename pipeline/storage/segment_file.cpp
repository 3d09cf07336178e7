#include "pipeline/storage/segment_file.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace skysift {
namespace {

namespace fs = std::filesystem;

/// A process that was killed on an earlier day has left its open segment in one of the last folders.
void tidy_earlier_days(const fs::path& today) {
  std::set<fs::path> days;
  std::error_code error;
  for (fs::directory_iterator entry(today.parent_path(), error), end; entry != end; entry.increment(error)) {
    if (entry->path() < today) {
      days.insert(entry->path());
    }
    if (days.size() > 2) {
      days.erase(days.begin());
    }
  }
  std::ranges::for_each(days, remove_abandoned_files);
}

}  // namespace

fs::path segment_name(std::chrono::system_clock::time_point time, std::string_view suffix) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{0:%Y-%m-%d}/{0:%Y%m%dT%H%M%S}.{1:03}Z{2}",
                     fmt::gmtime(std::chrono::system_clock::to_time_t(second)),
                     std::chrono::floor<std::chrono::milliseconds>(time - second).count(), suffix);
}

std::unique_ptr<AtomicFile> begin_segment_file(OutputFolder& out, const Message& first,
                                               std::string_view suffix) {
  const fs::path folder = out.path_of(first.source);
  // The clock may have been set back, or another process may record the same camera.
  for (auto time = first.frame.received.value();; time += std::chrono::milliseconds(1)) {
    const fs::path path = folder / segment_name(time, suffix);
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);  // `prepare` would wait for the disk to sync them.
    if (out.prepare(path.parent_path())) {
      tidy_earlier_days(path.parent_path());
    }
    if (std::unique_ptr<AtomicFile> file = AtomicFile::make_if_free(path)) {
      return file;
    }
  }
}

void sync_segment_folders(const fs::path& segment) {
  const fs::path camera_folder = segment.parent_path().parent_path();
  sync_folder(camera_folder);
  sync_folder(camera_folder.parent_path());
}

}  // namespace skysift
