#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>

#include "pipeline/core/message.h"
#include "pipeline/sinks/record/committer.h"
#include "pipeline/sinks/record/segment_tally.h"
#include "pipeline/storage/output_folder.h"

namespace skysift {

/// Records cameras in segments, OUT/NAME/DAY/TIME.msgpack, each of which is a whole recording.
/// A call that throws Error has dropped the camera's open segment.
class CameraRecorder {
 public:
  CameraRecorder(OutputFolder out, std::chrono::duration<double> segment_length);

  void write(const Message& message);
  void end(const SourceEnd& end);
  /// Closes the segments that are due, of cameras that have fallen silent. Does not throw.
  void close_silent_segments();
  /// Closes every segment, and waits until all are on the disk.
  Committer::Totals finish();

 private:
  using Clock = std::chrono::steady_clock;

  struct Segment {
    std::unique_ptr<AtomicFile> file;
    SegmentTally tally;
    Clock::time_point due;
    Clock::time_point last_write;
  };

  Segment begin_segment(const Message& first);
  void close_segment(Segment segment);
  void close_or_log(Segment segment);

  OutputFolder out_;
  Clock::duration segment_length_;
  std::map<std::string, Segment> segments_;  ///< The open ones, by camera.
  SparseLog failures_;
  Committer committer_;
};

}  // namespace skysift
