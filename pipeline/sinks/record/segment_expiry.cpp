#include "pipeline/sinks/record/segment_expiry.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "pipeline/storage/output_marker.h"
#include "pipeline/storage/segment_file.h"
#include "pipeline/threads/pause.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

/// Whether `name` begins like `model`, with any digits in place of its digits, and is the earlier of the two.
bool begins_with_earlier_time(const std::string& name, const std::string& model) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const auto fits = [&](char letter, char wanted) {
    return is_digit(wanted) ? is_digit(letter) : letter == wanted;
  };
  return name < model && std::ranges::equal(name.substr(0, model.size()), model, fits);
}

/// `stem` is the name, without a suffix, of a segment that is just young enough. Users' own files fail here.
bool is_expired_segment(const fs::path& file, const std::string& stem, std::chrono::milliseconds age) {
  const std::string name = file.filename().string();
  if (!begins_with_earlier_time(name, stem)) {
    return false;
  }
  std::error_code error;
  const fs::file_time_type finished = fs::last_write_time(file, error);
  return !error && finished < fs::file_time_type::clock::now() - age &&
         (name.substr(stem.size()) == ".msgpack" || is_marked_video(file));
}

}  // namespace

SegmentExpiry::SegmentExpiry(fs::path out_dir, Hours age)
    : out_dir_(std::move(out_dir)),
      age_(std::chrono::ceil<std::chrono::milliseconds>(age)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void SegmentExpiry::add(const std::string& camera) {
  const std::lock_guard lock(mutex_);
  cameras_.insert(camera);
}

void SegmentExpiry::remove(const std::string& camera) {
  const std::lock_guard lock(mutex_);
  cameras_.erase(camera);
}

void SegmentExpiry::run(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kLongestPause = std::chrono::minutes(1);
  while (pause_for(std::min(age_ / 10, kLongestPause), stop)) {
    std::unique_lock lock(mutex_);
    const std::set<std::string> cameras = cameras_;
    lock.unlock();
    for (const std::string& camera : cameras) {
      sweep(out_dir_ / camera, stop);
    }
  }
}

void SegmentExpiry::sweep(const fs::path& camera_folder, const std::stop_token& stop) {
  const fs::path oldest_kept = segment_name(std::chrono::system_clock::now() - age_, "");
  const std::string last_day = oldest_kept.parent_path().string();
  const std::string stem = oldest_kept.filename().string();
  for (const fs::path& folder : paths_in(camera_folder)) {
    const std::string day = folder.filename().string();
    const bool is_past = day.size() == last_day.size() && begins_with_earlier_time(day, last_day);
    if (!is_past && day != last_day) {
      continue;
    }
    for (const fs::path& file : paths_in(folder)) {
      if (stop.stop_requested()) {
        return;
      }
      if (is_expired_segment(file, stem, age_) && unlink(file.c_str()) != 0 && errno != ENOENT) {
        failures_.warn(fmt::format("cannot delete {}: {}", file.string(), errno_text()));
      }
    }
    if (is_past) {
      rmdir(folder.c_str());  // It stays if anything is left in it.
    }
  }
}

}  // namespace skysift
