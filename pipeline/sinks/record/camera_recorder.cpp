#include "pipeline/sinks/record/camera_recorder.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "pipeline/sinks/record/append_record.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using UtcTime = std::chrono::sys_time<std::chrono::milliseconds>;

/// Within this time, more messages of the same frame may follow.
constexpr auto kSilence = 250ms;

/// Such as 2027-01-02/20270102T061530.250Z.msgpack.
fs::path segment_name(UtcTime time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{0:%Y-%m-%d}/{0:%Y%m%dT%H%M%S}.{1:03}Z.msgpack",
                     fmt::gmtime(std::chrono::system_clock::to_time_t(second)), (time - second).count());
}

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

void note_sequence(SourceEnd& end, const Message& message) {
  auto topic = std::ranges::find(end.topics, message.stage, &SourceEnd::Topic::stage);
  if (topic == end.topics.end()) {
    topic = end.topics.insert(topic, {message.stage});
  }
  topic->sequence = message.sequence + 1;
}

}  // namespace

CameraRecorder::CameraRecorder(OutputFolder out, std::chrono::duration<double> segment_length)
    : out_(std::move(out)), segment_length_(std::chrono::duration_cast<Clock::duration>(segment_length)) {}

void CameraRecorder::write(const Message& message) {
  auto open = segments_.extract(message.source);  // It goes back only if all is well.
  Segment segment = open ? std::move(open.mapped()) : begin_segment(message);
  const bool begins_frame = message.frame.index != segment.last_frame;
  if (open && begins_frame && Clock::now() >= segment.due) {
    close_segment(std::move(segment));
    segment = begin_segment(message);
  }
  append_record(*segment.file, message);
  note_sequence(segment.end, message);
  segment.end.frames += begins_frame ? 1 : 0;
  segment.last_frame = message.frame.index;
  segment.last_write = Clock::now();
  segments_.emplace(message.source, std::move(segment));
}

void CameraRecorder::end(const SourceEnd& end) {
  if (auto open = segments_.extract(end.source)) {
    open.mapped().end.topics = end.topics;  // These also show the messages that were dropped last.
    close_segment(std::move(open.mapped()));
  }
}

void CameraRecorder::close_silent_segments() {
  const Clock::time_point now = Clock::now();
  for (auto next = segments_.begin(); next != segments_.end();) {
    const auto entry = next++;
    if (now >= entry->second.due && now - entry->second.last_write >= kSilence) {
      close_or_log(std::move(segments_.extract(entry).mapped()));
    }
  }
}

Committer::Totals CameraRecorder::finish() {
  for (auto& [camera, segment] : std::exchange(segments_, {})) {
    close_or_log(std::move(segment));
  }
  return committer_.finish();
}

CameraRecorder::Segment CameraRecorder::begin_segment(const Message& first) {
  const fs::path folder = out_.path_of(first.source);
  Segment segment;
  segment.end = {first.source, Status::kStopped, 0, {}, /*is_live=*/true};
  segment.due = Clock::now() + segment_length_;
  // The clock may have been set back, or another process may record the same camera.
  for (UtcTime time = std::chrono::floor<UtcTime::duration>(first.frame.received.value()); !segment.file;
       time += 1ms) {
    const fs::path path = folder / segment_name(time);
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);  // `prepare` would wait for the disk to sync them.
    if (out_.prepare(path.parent_path())) {
      tidy_earlier_days(path.parent_path());
    }
    segment.file = AtomicFile::make_if_free(path);
  }
  return segment;
}

void CameraRecorder::close_segment(Segment segment) {
  append_record(*segment.file, segment.end);
  committer_.add(std::move(segment.file));
}

void CameraRecorder::close_or_log(Segment segment) {
  try {
    close_segment(std::move(segment));
  } catch (const std::exception& error) {
    failures_.warn(error.what());
  }
}

}  // namespace skysift
