#include "pipeline/sources/rtsp/session.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <utility>

#include "pipeline/sources/rtsp/connection.h"
#include "pipeline/sources/rtsp/login_refused.h"
#include "pipeline/sources/rtsp/udp_ports.h"

namespace skysift::rtsp {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kLeastKeepAlive{400};
constexpr milliseconds kMostKeepAlive{25'000};

void check_status(const Request& request, int status) {
  if (status / 100 == 2) {
    return;
  }
  if (status / 100 == 3) {
    throw Error("the camera redirects to another URL, which is not followed");
  }
  switch (status) {
    case GST_RTSP_STS_UNAUTHORIZED:
    case GST_RTSP_STS_FORBIDDEN:
      throw LoginRefused(fmt::format("the camera refused the login (RTSP {})", status));
    case GST_RTSP_STS_NOT_FOUND:
      throw Error("the camera has no stream at this path (RTSP 404)");
    case GST_RTSP_STS_UNSUPPORTED_TRANSPORT:
      throw Error("the camera refused the transport (RTSP 461); the option transport selects tcp or udp");
    default:
      throw Error(fmt::format("the camera answered {} with RTSP {}", gst_rtsp_method_as_text(request.method),
                              status));
  }
}

class Session {
 public:
  Session(const CameraAddress& camera, const std::stop_token& stop)
      : camera_(camera), connection_(camera, stop, [this](Bytes packet) { take(packet); }) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Cameras allow few sessions, and would keep this one until it timed out.
  ~Session() {
    try {
      if (is_set_up_) {
        connection_.send({GST_RTSP_TEARDOWN, session_url_});
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the connection is gone, and so is the need.
    }
  }

  const VideoTrack& set_up() {
    const std::string url = "rtsp://" + camera_.host + camera_.resource;
    // Some cameras want a login even for this. They are then kept alive with OPTIONS.
    if (exchange({GST_RTSP_OPTIONS, url}).header(GST_RTSP_HDR_PUBLIC).find("GET_PARAMETER") !=
        std::string::npos) {
      keep_alive_method_ = GST_RTSP_GET_PARAMETER;
    }
    const Reply description = ask({GST_RTSP_DESCRIBE, url, {{GST_RTSP_HDR_ACCEPT, "application/sdp"}}});
    track_ = find_video_track(description.body());
    std::string base = description.header(GST_RTSP_HDR_CONTENT_BASE);
    base = base.empty() ? url : base;
    session_url_ = control_url(camera_.host, base, track_.session_control);

    std::string transport = "RTP/AVP/TCP;unicast;interleaved=0-1";
    if (camera_.udp) {
      const int port = udp_.emplace(connection_).port();
      transport = fmt::format("RTP/AVP;unicast;client_port={}-{}", port, port + 1);
    }
    ask({GST_RTSP_SETUP,
         control_url(camera_.host, base, track_.control),
         {{GST_RTSP_HDR_TRANSPORT, transport}}});
    is_set_up_ = true;
    return track_;
  }

  [[noreturn]] void play(const Depacketizer::Handler& on_picture) {
    const milliseconds interval = std::clamp(duration_cast<milliseconds>(connection_.session_timeout()) / 2,
                                             kLeastKeepAlive, kMostKeepAlive);
    depacketizer_.emplace(track_.is_hevc, on_picture);
    ask({GST_RTSP_PLAY, session_url_, {{GST_RTSP_HDR_RANGE, "npt=0.000-"}}});
    for (;;) {
      receive_until(Clock::now() + interval);
      connection_.send({keep_alive_method_, session_url_});
      may_renew_login_ = true;
    }
  }

 private:
  Reply exchange(const Request& request) {
    connection_.send(request);
    for (;;) {
      if (std::optional<Reply> reply = connection_.read()) {
        return std::move(*reply);
      }
    }
  }

  Reply ask(const Request& request) {
    Reply reply = exchange(request);
    if (reply.status() == GST_RTSP_STS_UNAUTHORIZED) {
      connection_.log_in(reply);
      reply = exchange(request);
    }
    check_status(request, reply.status());
    return reply;
  }

  void receive_until(Clock::time_point end) {
    std::array<pollfd, 2> sockets{{{g_socket_get_fd(connection_.socket()), POLLIN, 0},
                                   {udp_ ? g_socket_get_fd(udp_->socket()) : -1, POLLIN, 0}}};
    for (Clock::time_point now = Clock::now(); now < end; now = Clock::now()) {
      const auto wait = static_cast<int>(std::chrono::ceil<milliseconds>(end - now).count());
      if (::poll(sockets.data(), sockets.size(), wait) <= 0) {
        continue;
      }
      if (udp_ && sockets[1].revents != 0) {
        udp_->read([this](Bytes packet) { take(packet); });
      }
      if (const std::optional<Reply> reply = sockets[0].revents != 0 ? connection_.read() : std::nullopt) {
        check_keep_alive(*reply);
      }
    }
  }

  /// No failure here ends the session: if it matters, the video stops.
  void check_keep_alive(const Reply& reply) {
    if (reply.status() == GST_RTSP_STS_UNAUTHORIZED && std::exchange(may_renew_login_, false)) {
      connection_.log_in(reply);  // The nonce has expired.
      connection_.send({keep_alive_method_, session_url_});
    } else if (reply.status() / 100 != 2) {
      keep_alive_method_ = GST_RTSP_OPTIONS;
    }
  }

  /// Only one track is set up, so the payload type alone tells its video from RTCP.
  void take(Bytes bytes) {
    const std::optional<RtpPacket> packet = parse_rtp(bytes);
    if (packet && packet->payload_type == track_.payload_type) {
      now_ = Clock::now();
      sequencer_.push(*packet, now_);
    }
  }

  const CameraAddress& camera_;
  Connection connection_;
  std::optional<UdpPorts> udp_;
  VideoTrack track_;
  std::string session_url_;
  GstRTSPMethod keep_alive_method_ = GST_RTSP_OPTIONS;
  bool is_set_up_ = false;
  bool may_renew_login_ = false;
  Clock::time_point now_;
  std::optional<Depacketizer> depacketizer_;
  RtpSequencer sequencer_{[this](const RtpPacket& packet, bool follows_gap) {
    if (depacketizer_) {
      depacketizer_->push(packet, follows_gap, now_);
    }
  }};
};

}  // namespace

void run_session(const CameraAddress& camera, const std::stop_token& stop,
                 const std::function<void(const VideoTrack&)>& on_track,
                 const Depacketizer::Handler& on_picture) {
  Session session(camera, stop);
  on_track(session.set_up());
  session.play(on_picture);
}

}  // namespace skysift::rtsp
