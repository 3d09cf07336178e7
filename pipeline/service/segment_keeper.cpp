#include "pipeline/service/segment_keeper.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/sinks/record/mend_recording.h"
#include "pipeline/sinks/video/mend_video.h"
#include "pipeline/storage/segment_file.h"
#include "pipeline/storage/synced_length.h"
#include "pipeline/threads/pause.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kSyncInterval{500};
/// The process that had a camera before may outlive this one's start, and a disk may have been full.
constexpr std::chrono::minutes kMendInterval{1};

}  // namespace

SegmentKeeper::SegmentKeeper(fs::path out_dir)
    : out_dir_(std::move(out_dir)), mender_([this](const std::stop_token& stop) { keep_mending(stop); }) {}

void SegmentKeeper::add(const std::string& camera) {
  const std::lock_guard lock(mutex_);
  cameras_.insert(camera);
  if (!syncer_.joinable()) {
    syncer_ = std::jthread([this](const std::stop_token& stop) { keep_synced(stop); });
  }
}

void SegmentKeeper::remove(const std::string& camera) {
  const std::lock_guard lock(mutex_);
  cameras_.erase(camera);
}

std::set<fs::path> SegmentKeeper::open_segments() {
  std::unique_lock lock(mutex_);
  const std::set<std::string> cameras = cameras_;
  lock.unlock();
  std::set<fs::path> files;
  for (const std::string& camera : cameras) {
    files.merge(open_segments_in(out_dir_ / camera));
  }
  return files;
}

void SegmentKeeper::keep_synced(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  std::set<fs::path> known;
  for (Clock::time_point last = Clock::now(); pause_for(last + kSyncInterval - Clock::now(), stop);) {
    last = Clock::now();
    std::set<fs::path> files = open_segments();
    std::ranges::for_each(files, begin_sync);
    std::ranges::for_each(files, sync_and_note);
    for (const fs::path& file : files) {
      try {
        if (!known.contains(file)) {
          sync_folder(file.parent_path());
          sync_segment_folders(file);
        }
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the sink reports a disk that fails.
      }
    }
    known = std::move(files);
  }
}

void SegmentKeeper::keep_mending(const std::stop_token& stop) {
  const auto mend_all = [this](const std::set<fs::path>& files) {
    std::ranges::for_each(files, [this](const fs::path& open) { mend(open); });
  };
  std::error_code error;  // The folder may hold millions of results, so they are not gathered.
  for (fs::directory_iterator entry(out_dir_, error), end; entry != end; entry.increment(error)) {
    if (entry->is_directory(error)) {
      mend_all(open_segments_in(entry->path()));
    }
  }
  while (pause_for(kMendInterval, stop)) {
    mend_all(open_segments());
  }
}

void SegmentKeeper::mend(const fs::path& open) {
  try {
    const std::unique_ptr<AtomicFile> left = take_over_segment(open);
    if (!left) {
      return;
    }
    const fs::path& path = left->path();
    // A journal is removed only after its video is committed, so the name may be taken.
    const bool is_saved =
        !is_taken(path) && (path.extension() == ".mp4" ? video::mend_video(*left) : mend_recording(*left));
    remove_file(open);
    if (is_saved) {
      spdlog::info("Saved {}, which was left open", path.string());
    }
  } catch (const std::exception& error) {
    failures_.warn(fmt::format("{} stays for another try: {}", open.string(), error.what()));
  }
}

}  // namespace skysift
