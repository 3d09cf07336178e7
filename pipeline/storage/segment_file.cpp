#include "pipeline/storage/segment_file.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "pipeline/storage/synced_length.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

/// A later format must take another extension, so that this version leaves its files alone.
constexpr std::string_view kOpenExtension = ".open";
constexpr std::string_view kOpenFolderName = ".skysift-open";

/// The folder of the day that a segment's name begins with.
std::string day_of(const std::string& name) {
  return fmt::format("{}-{}-{}", name.substr(0, 4), name.substr(4, 2), name.substr(6, 2));
}

bool is_open_segment(const fs::path& file) {
  const fs::path name = file.stem();
  return file.extension() == kOpenExtension && name.native().find_first_not_of("0123456789") == 8 &&
         (name.extension() == ".msgpack" || name.extension() == ".mp4");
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
  std::error_code ignored;
  fs::create_directories(folder / kOpenFolderName, ignored);
  // The clock may have been set back, or another process may record the same camera.
  for (auto time = first.frame.received.value();; time += std::chrono::milliseconds(1)) {
    const fs::path path = folder / segment_name(time, suffix);
    fs::create_directories(path.parent_path(), ignored);  // `prepare` would wait for the disk to sync them.
    out.prepare(path.parent_path());
    const fs::path open = (folder / kOpenFolderName / path.filename()).concat(kOpenExtension);
    if (std::unique_ptr<AtomicFile> file = AtomicFile::make_if_free(path, open)) {
      file->keep_if_unfinished();
      begin_noting_syncs(open);
      return file;
    }
  }
}

void sync_segment_folders(const fs::path& segment) {
  const fs::path camera_folder = segment.parent_path().parent_path();
  sync_folder(camera_folder);
  sync_folder(camera_folder.parent_path());
}

void commit_segment(AtomicFile& segment) {
  std::error_code ignored;
  fs::create_directory(segment.path().parent_path(), ignored);  // A past day's may have been deleted.
  segment.commit();
  sync_segment_folders(segment.path());
}

std::set<fs::path> open_segments_in(const fs::path& camera_folder) {
  const std::vector<fs::path> files = paths_in(camera_folder / kOpenFolderName);
  std::set<fs::path> segments(files.begin(), files.end());
  std::erase_if(segments, [](const fs::path& file) { return !is_open_segment(file); });
  return segments;
}

std::unique_ptr<AtomicFile> take_over_segment(const fs::path& open) {
  const std::string name = open.stem().string();
  return AtomicFile::take_over(open.parent_path().parent_path() / day_of(name) / name, open);
}

}  // namespace skysift
