#include "pipeline/sources/rtsp/session.h"

#include <fmt/format.h>
#include <poll.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "pipeline/media/login_refused.h"
#include "pipeline/sources/rtsp/connection.h"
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

/// How one track's packets come.
struct Route {
  std::string url;
  int channel = 0;  ///< Of its RTP; that of its RTCP is the next. Over UDP it is only our label.
  std::optional<UdpPorts> udp = {};
};

class Session {
 public:
  Session(const CameraAddress& camera, const std::stop_token& stop, LiveTelemetry& telemetry)
      : camera_(camera),
        telemetry_(telemetry),
        connection_(camera, stop, [this](int channel, Bytes packet) { take(channel, packet); }) {}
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

    video_.url = control_url(camera_.host, base, track_.control);
    check_status({GST_RTSP_SETUP, video_.url}, set_up_route(video_));
    is_set_up_ = true;
    if (track_.klv) {
      set_up_klv(*track_.klv, base);
    }
    return track_;
  }

  [[noreturn]] void play(const Depacketizer::Handler& on_picture) {
    depacketizer_.emplace(track_.is_hevc, on_picture);
    const Reply started = ask({GST_RTSP_PLAY, session_url_, {{GST_RTSP_HDR_RANGE, "npt=0.000-"}}});
    tie_tracks(started.header(GST_RTSP_HDR_RTP_INFO));
    for (;;) {
      const auto timeout =
          duration_cast<milliseconds>(connection_.session_timeout());  // Any reply may set it.
      receive_until(Clock::now() + std::clamp(timeout / 2, kLeastKeepAlive, kMostKeepAlive));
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

  Reply exchange_logged_in(const Request& request) {
    Reply reply = exchange(request);
    if (reply.status() == GST_RTSP_STS_UNAUTHORIZED) {
      connection_.log_in(reply);
      reply = exchange(request);
    }
    return reply;
  }

  Reply ask(const Request& request) {
    Reply reply = exchange_logged_in(request);
    check_status(request, reply.status());
    return reply;
  }

  /// Returns the answer's status. A camera may choose other channels than those asked for.
  int set_up_route(Route& route) {
    std::string transport =
        fmt::format("RTP/AVP/TCP;unicast;interleaved={}-{}", route.channel, route.channel + 1);
    if (camera_.udp) {
      const int port = route.udp.emplace(connection_).port();
      transport = fmt::format("RTP/AVP;unicast;client_port={}-{}", port, port + 1);
    }
    const Reply reply =
        exchange_logged_in({GST_RTSP_SETUP, route.url, {{GST_RTSP_HDR_TRANSPORT, transport}}});
    constexpr std::string_view kChannels = "interleaved=";
    const std::string granted = reply.header(GST_RTSP_HDR_TRANSPORT);
    if (const std::size_t at = granted.find(kChannels); at != std::string::npos) {
      auto channel = static_cast<std::uint8_t>(route.channel);
      std::from_chars(granted.data() + at + kChannels.size(), granted.data() + granted.size(), channel);
      route.channel = channel;
    }
    return reply.status();
  }

  /// The video is worth having without it.
  void set_up_klv(const KlvTrack& track, const std::string& base) {
    Route route{control_url(camera_.host, base, track.control), video_.channel + 2};
    if (const int status = route.url == video_.url ? 0 : set_up_route(route); status / 100 != 2) {
      spdlog::warn("{}: the camera's KLV track cannot be set up, so there is no telemetry", camera_.host);
      return;
    }
    klv_ = std::move(route);
    telemetry_.expect_klv(track.ticks_per_second);
  }

  void tie_tracks(const std::string& rtp_info) {
    const std::optional<std::uint32_t> video = first_timestamp(rtp_info, video_.url);
    const std::optional<std::uint32_t> klv = klv_ ? first_timestamp(rtp_info, klv_->url) : std::nullopt;
    if (video && klv) {
      telemetry_.tie(*video, *klv);
    }
  }

  struct Port {
    UdpPorts* pair;
    GSocket* socket;
    int channel;
  };

  /// Only KLV has a use for RTCP.
  std::vector<Port> ports_to_read() {
    std::vector<Port> ports;
    if (video_.udp) {
      ports.push_back({&*video_.udp, video_.udp->socket(), video_.channel});
    }
    if (video_.udp && klv_) {
      ports.push_back({&*video_.udp, video_.udp->report_socket(), video_.channel + 1});
      ports.push_back({&*klv_->udp, klv_->udp->socket(), klv_->channel});
      ports.push_back({&*klv_->udp, klv_->udp->report_socket(), klv_->channel + 1});
    }
    return ports;
  }

  void receive_until(Clock::time_point end) {
    const std::vector<Port> ports = ports_to_read();
    std::vector<pollfd> sockets;
    for (const Port& port : ports) {
      sockets.push_back({g_socket_get_fd(port.socket), POLLIN, 0});
    }
    sockets.push_back({g_socket_get_fd(connection_.socket()), POLLIN, 0});
    for (Clock::time_point now = Clock::now(); now < end; now = Clock::now()) {
      const auto wait = static_cast<int>(std::chrono::ceil<milliseconds>(end - now).count());
      if (::poll(sockets.data(), sockets.size(), wait) <= 0) {
        continue;
      }
      for (std::size_t i = 0; i < ports.size(); ++i) {
        if (sockets[i].revents != 0) {
          ports[i].pair->read(ports[i].socket, [&](Bytes packet) { take(ports[i].channel, packet); });
        }
      }
      if (const std::optional<Reply> reply =
              sockets.back().revents != 0 ? connection_.read() : std::nullopt) {
        check_keep_alive(*reply);
      }
    }
  }

  /// No failure here ends the session: if it matters, the video stops.
  void check_keep_alive(const Reply& reply) {
    if (reply.status() == GST_RTSP_STS_UNAUTHORIZED && std::exchange(may_renew_login_, false)) {
      try {
        connection_.log_in(reply);  // The nonce has expired.
      } catch (const LoginRefused&) {
        keep_alive_method_ = GST_RTSP_OPTIONS;
      }
      connection_.send({keep_alive_method_, session_url_});
    } else if (reply.status() / 100 != 2) {
      keep_alive_method_ = GST_RTSP_OPTIONS;
    }
  }

  /// Without KLV the channel is not looked at, and the payload type alone tells the video from RTCP.
  void take(int channel, Bytes bytes) {
    const std::optional<RtpPacket> packet = parse_rtp(bytes);
    if (klv_ && channel == klv_->channel + 1) {
      telemetry_.add_report(LiveTelemetry::Track::kKlv, bytes);
    } else if (klv_ && channel == video_.channel + 1) {
      telemetry_.add_report(LiveTelemetry::Track::kVideo, bytes);
    } else if (klv_ && channel == klv_->channel && packet &&
               packet->payload_type == track_.klv->payload_type) {
      take_klv(*packet);
    } else if (packet && packet->payload_type == track_.payload_type) {
      if (klv_) {
        telemetry_.add_video(packet->timestamp);
      }
      now_ = Clock::now();
      sequencer_.push(*packet, now_);
    }
  }

  void take_klv(const RtpPacket& packet) {
    if (telemetry_.add_klv(packet) > 0 && !std::exchange(told_of_damaged_klv_, true)) {
      spdlog::warn("{}: KLV packets that are cut short or have the wrong checksum are left out",
                   camera_.host);
    }
  }

  const CameraAddress& camera_;
  LiveTelemetry& telemetry_;
  Connection connection_;
  Route video_;
  std::optional<Route> klv_;
  bool told_of_damaged_klv_ = false;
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
                 const Depacketizer::Handler& on_picture, LiveTelemetry& telemetry) {
  Session session(camera, stop, telemetry);
  on_track(session.set_up());
  session.play(on_picture);
}

}  // namespace skysift::rtsp
