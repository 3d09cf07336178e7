#include "pipeline/sinks/record/camera_recorder.h"

#include <utility>

#include "pipeline/sinks/record/append_record.h"
#include "pipeline/storage/segment_file.h"

namespace skysift {
namespace {

using namespace std::chrono_literals;

/// Within this time, more messages of the same frame may follow.
constexpr auto kSilence = 250ms;

}  // namespace

CameraRecorder::CameraRecorder(OutputFolder out, std::chrono::duration<double> segment_length)
    : out_(std::move(out)), segment_length_(std::chrono::duration_cast<Clock::duration>(segment_length)) {}

void CameraRecorder::write(const Message& message) {
  auto open = segments_.extract(message.source);  // It goes back only if all is well.
  Segment segment = open ? std::move(open.mapped()) : begin_segment(message);
  const bool begins_frame = message.frame.index != segment.tally.last_frame;
  if (open && begins_frame && Clock::now() >= segment.due) {
    close_segment(std::move(segment));
    segment = begin_segment(message);
  }
  append_record(*segment.file, message);
  segment.file->flush();
  segment.tally.add(message.source, message.stage, message.frame.index, message.sequence);
  segment.last_write = Clock::now();
  segments_.emplace(message.source, std::move(segment));
}

void CameraRecorder::end(const SourceEnd& end) {
  if (auto open = segments_.extract(end.source)) {
    open.mapped().tally.end.topics = end.topics;  // These also show the messages that were dropped last.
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
  Segment segment;
  segment.due = Clock::now() + segment_length_;
  segment.file = begin_segment_file(out_, first, ".msgpack");
  return segment;
}

void CameraRecorder::close_segment(Segment segment) {
  append_record(*segment.file, segment.tally.end);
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
