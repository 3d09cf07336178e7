#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "pipeline/media/demuxer.h"
#include "pipeline/sources/reader.h"
#include "pipeline/telemetry/track.h"

namespace skysift::telemetry {

/// The telemetry of a video file: its sidecar's, or else what the file itself holds. Trouble with it goes to
/// the receiver as damage, and never ends the reading.
class VideoTelemetry {
 public:
  VideoTelemetry(const Input& input, const Demuxer& demuxer, FrameReceiver& receiver);

  /// Takes the frames in order, each with its `FrameInfo::time` and the timestamp of its packet.
  std::shared_ptr<const Telemetry> of_frame(double time, std::optional<std::int64_t> timestamp);
  /// Follows the last frame.
  void finish();

 private:
  const AVStream& video_;
  std::unique_ptr<Track> track_;
  Timeline timeline_;
  std::optional<double> lead_;  ///< The seconds of video before the first frame that could be decoded.
  double last_time_ = 0;
};

}  // namespace skysift::telemetry
