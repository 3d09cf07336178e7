#pragma once

#include <deque>
#include <optional>

#include "pipeline/sources/rtsp/backlog.h"
#include "pipeline/sources/rtsp/live_decoder.h"
#include "pipeline/sources/rtsp/live_telemetry.h"
#include "pipeline/sources/rtsp/rtp_timeline.h"
#include "pipeline/sources/video/frame_assembler.h"

namespace skysift::rtsp {

/// Makes frames of a camera's coded pictures, and numbers and times them across all of its connections.
///
/// A connection is announced with its first frame. What is missing before that is not damage.
class LiveFrames final : private FrameReceiver {
 public:
  LiveFrames(std::string name, const ReadContext& context, StreamReceiver& receiver);

  void begin_connection(const VideoTrack& track, std::shared_ptr<LiveTelemetry> telemetry = nullptr);
  /// Throws Error if the video cannot be decoded.
  void add(Backlog::Entry entry);
  /// Gives out the frames that are held back, and frees the decoder. Returns whether the connection gave any.
  bool end_connection();

  /// When the connection gave its last frame, or else began.
  [[nodiscard]] Clock::time_point last_progress() const { return last_progress_; }

 private:
  struct Arrival {
    std::int64_t ticks = 0;
    std::uint32_t timestamp = 0;
    Clock::time_point time;
  };

  /// Null if it has been forgotten.
  [[nodiscard]] const Arrival* arrival_of(std::optional<std::int64_t> ticks) const;
  void assemble(Decoded decoded);
  void expect(std::int64_t /*frames*/) override {}
  void receive(Frame frame) override;
  void damaged(const std::filesystem::path& file, const std::string& cause) override;

  std::string name_;
  const ReadContext& context_;
  StreamReceiver& receiver_;
  RtpTimeline timeline_;
  PacketScreen screen_{AV_CODEC_ID_NONE};
  FrameAssembler assembler_;
  std::optional<LiveDecoder> decoder_;
  std::shared_ptr<LiveTelemetry> telemetry_;
  std::deque<Arrival> arrivals_;  ///< Of the last pictures.
  Clock::time_point last_progress_;
  std::int64_t last_index_ = 0;
  bool has_frames_ = false;
  /// Until so many more pictures are decoded, those that are left out count as dropped.
  int until_caught_up_ = 0;
};

}  // namespace skysift::rtsp
