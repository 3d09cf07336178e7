#pragma once

#include <map>
#include <optional>

#include "pipeline/sinks/video/encoder_context.h"
#include "pipeline/sinks/video/muxer.h"
#include "pipeline/sinks/video/piece_encoder.h"
#include "pipeline/sinks/video/timeline.h"

namespace skysift::video {

/// Encodes pictures of one form. Throws Error with the cause.
class Encoder {
 public:
  /// Adds its stream to the muxer. `first` gives the form and the colour tags. The settings must outlive it.
  Encoder(const Settings& settings, const Message& first, const Timeline& timeline, Delay delay,
          Muxer& muxer);
  ~Encoder();
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;

  void encode(av::Owned<AVFrame> picture, std::int64_t timestamp, const PacketHandler& handle);
  /// Gives out what is held back. Nothing may follow.
  void drain(const PacketHandler& handle);

  [[nodiscard]] AVStream& stream() const { return stream_; }
  /// How long the newest picture is shown if it is the last: as long as the one before.
  [[nodiscard]] std::int64_t last_duration() const { return last_duration_; }

 private:
  PacketHandler with_duration(const PacketHandler& handle);
  /// To `codec_`. Null is the end.
  void send(const AVFrame* picture, const PacketHandler& handle);

  av::Owned<AVCodecContext> codec_;  ///< Null once `pieces_` has it.
  AVStream& stream_;
  std::optional<PieceEncoder> pieces_;
  std::map<std::int64_t, std::int64_t> durations_;  ///< Of the pictures that are held, by timestamp.
  std::int64_t last_duration_;
  std::optional<std::int64_t> last_timestamp_;
  bool has_given_a_packet_ = false;
};

/// For `skysift info`.
std::string describe_encoders();

}  // namespace skysift::video
