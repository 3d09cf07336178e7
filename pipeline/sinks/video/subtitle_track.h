#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "pipeline/core/telemetry.h"
#include "pipeline/sinks/video/muxer.h"

namespace skysift::video {

/// A text track in an MP4, of the kind that DJI's aircraft write.
class SubtitleTrack {
 public:
  /// `at_start` is the telemetry of the video's first frame, if it has any.
  explicit SubtitleTrack(Muxer& muxer, std::shared_ptr<const Telemetry> at_start = nullptr);

  /// Times are in seconds from the video's first frame. A cue is cut where it begins before that, and ends
  /// when the next begins. Its markup is kept as it is, but telemetry from well before the first frame gives
  /// way to `at_start`.
  void add(double start, double end, std::string_view cue);

  /// For a video that is cut off in a cue of telemetry. The next cue is gone, so this one for the last
  /// frame is what readers interpolate towards.
  void add_last_frame(double start, double end, const Telemetry& values);

  [[nodiscard]] AVStream& stream() const { return stream_; }

 private:
  Muxer& muxer_;
  AVStream& stream_;
  std::shared_ptr<const Telemetry> at_start_;
  std::int64_t last_start_ = -1;
  std::string last_text_;
};

}  // namespace skysift::video
