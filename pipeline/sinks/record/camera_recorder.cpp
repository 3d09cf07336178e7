#include "pipeline/sinks/record/camera_recorder.h"

#include <algorithm>
#include <utility>

#include "pipeline/sinks/record/append_record.h"
#include "pipeline/storage/segment_file.h"

namespace skysift {
namespace {

using namespace std::chrono_literals;

/// Within this time, more messages of the same frame may follow.
constexpr auto kSilence = 250ms;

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
  Segment segment;
  segment.end = {first.source, Status::kStopped, 0, {}, /*is_live=*/true};
  segment.due = Clock::now() + segment_length_;
  segment.file = begin_segment_file(out_, first, ".msgpack");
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
