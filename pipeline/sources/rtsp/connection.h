#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "pipeline/graph/source_spec.h"
#include "pipeline/sources/rtsp/gstreamer.h"
#include "pipeline/sources/rtsp/login.h"
#include "pipeline/sources/rtsp/rtp.h"

namespace skysift::rtsp {

/// `channel` is the number that SETUP gave the packet's track, or one more for its RTCP.
using PacketHandler = std::function<void(int channel, Bytes)>;

struct Request {
  GstRTSPMethod method;
  std::string url;
  std::map<GstRTSPHeaderField, std::string> headers = {};
};

class Reply {
 public:
  Reply(Owned<GstRTSPMessage> message, std::string_view head) : message_(std::move(message)), head_(head) {}

  [[nodiscard]] int status() const;
  /// Empty if there is none. Repeated headers are joined with commas.
  [[nodiscard]] std::string header(GstRTSPHeaderField field) const;
  [[nodiscard]] std::string_view body() const;
  [[nodiscard]] std::vector<Challenge> challenges() const { return challenges_in(head_); }

 private:
  Owned<GstRTSPMessage> message_;
  std::string head_;  ///< As it came.
};

/// The TCP connection to a camera, which carries RTSP messages and, between them, RTP packets. It has no
/// deadlines of its own: `stop` ends every wait with an Error, as does any failure.
class Connection {
 public:
  /// `camera` must outlive it.
  Connection(const CameraAddress& camera, const std::stop_token& stop, PacketHandler on_packet);

  void send(const Request& request);
  /// Waits for data and handles what has come, up to the first reply.
  std::optional<Reply> read();
  /// Has later requests answer the challenge in `refusal`.
  void log_in(const Reply& refusal);

  /// How long the camera may be left without a request.
  [[nodiscard]] std::chrono::microseconds session_timeout() const;
  [[nodiscard]] GSocket* socket() const { return socket_.get(); }

 private:
  std::size_t receive(std::size_t bytes, int flags);
  std::size_t handle_packets(Bytes bytes) const;
  std::optional<Reply> read_message(Bytes known);
  void write(GstRTSPMessage& message);

  const CameraAddress& camera_;
  std::stop_token stop_;
  PacketHandler on_packet_;
  Owned<GSocket> socket_;
  Owned<GstRTSPConnection> rtsp_;  ///< Closes the socket at its end.
  std::optional<Login> login_;
  std::vector<std::uint8_t> buffer_;
  std::size_t held_ = 0;  ///< The bytes of an unfinished packet, at the start of `buffer_`.
  std::stop_callback<std::function<void()>> on_stop_;  ///< Last, so that it ends before the socket closes.
};

}  // namespace skysift::rtsp
