#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "pipeline/core/error.h"
#include "pipeline/graph/source_spec.h"
#include "pipeline/sinks/video/encoder.h"
#include "pipeline/sinks/video/muxer.h"

namespace skysift::video {

/// The server is away, or will not take the stream now. Another try may succeed.
struct ServerFailure : Error {
  using Error::Error;
};

/// One connection that publishes pictures of one form, over TCP. No call waits for the server for more than
/// a few seconds. Errors hold no part of the address but its host and port; after one, it is of no more use.
class RtspStream {
 public:
  using Clock = std::chrono::steady_clock;

  /// `first` must still be sent. Throws LoginRefused, ServerFailure, or the encoder's Error.
  RtspStream(const CameraAddress& server, const Settings& settings, const Message& first,
             std::stop_token stop);
  ~RtspStream() { allow_time(); }  // For the muxer to take its leave.
  RtspStream(const RtspStream&) = delete;
  RtspStream& operator=(const RtspStream&) = delete;

  /// A camera's frame goes at once. A file's waits for its time, as if it were being played.
  void send(const Message& message);

  [[nodiscard]] const PictureForm& form() const { return form_; }

 private:
  static int should_give_up(void* stream);
  void allow_time();
  void await_turn(std::int64_t timestamp);
  /// Calls `use`, which talks to the server, with a deadline.
  template <class Use>
  void talk(const Use& use);

  std::string host_;
  std::stop_token stop_;
  Clock::time_point began_waiting_;
  bool has_given_up_ = false;  ///< libavformat tries again after an interruption, so this stays set.
  Clock::time_point origin_;   ///< When timestamp 0 is due.
  std::int64_t next_key_ = 0;
  PictureForm form_;
  Timeline timeline_;
  Muxer muxer_;
  Encoder encoder_;
};

/// Throws UsageError if libavformat would cut the address short.
void check_address(const CameraAddress& server);

/// The address with the source's name, percent-encoded, in place of each {source}.
CameraAddress address_for(CameraAddress server, const std::string& source);

}  // namespace skysift::video
