#include "pipeline/sources/video/video_telemetry.h"

#include "pipeline/telemetry/embedded_track.h"
#include "pipeline/telemetry/sidecar_track.h"

namespace skysift::telemetry {

VideoTelemetry::VideoTelemetry(const Input& input, const Demuxer& demuxer, FrameReceiver& receiver)
    : video_(demuxer.stream()) {
  const auto blaming = [&](const std::filesystem::path& file) -> ProblemHandler {
    return [&receiver, file](const std::string& cause) { receiver.damaged(file, cause); };
  };
  if (!input.sidecar.empty()) {
    track_ = open_sidecar(input.sidecar, input.selection.coordinates, blaming(input.sidecar));
  }
  if (!track_ && may_embed_telemetry(demuxer.container())) {
    try {
      track_ = open_embedded(input.path, video_, input.selection.coordinates, blaming(input.path));
    } catch (const Error& error) {
      receiver.damaged(input.path, std::string("its telemetry cannot be read: ") + error.what());
    }
  }
}

std::shared_ptr<const Telemetry> VideoTelemetry::of_frame(double time,
                                                          std::optional<std::int64_t> timestamp) {
  if (!track_) {
    return nullptr;
  }
  if (!lead_) {
    // The product is formed as FrameClock forms it, so that the lead is exactly 0 after a skipped start.
    const std::optional<std::int64_t> origin = av::timestamp(video_.start_time);
    const double ticks =
        timestamp && origin ? static_cast<double>(*timestamp) - static_cast<double>(*origin) : 0;
    lead_ = std::max(ticks * video_.time_base.num / video_.time_base.den - time, 0.0);
  }
  last_time_ = time + *lead_;
  track_->read_for(last_time_, timeline_);
  return timeline_.at(last_time_);
}

void VideoTelemetry::finish() {
  if (track_) {
    track_->finish(last_time_);
  }
}

}  // namespace skysift::telemetry
