#include "pipeline/wire/subscriber.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <span>

#include "pipeline/core/error.h"
#include "pipeline/wire/endpoint.h"
#include "pipeline/wire/format.h"

namespace skysift {
namespace {

constexpr int kMessagesAhead = 16;
constexpr std::chrono::milliseconds kStopCheckInterval{50};
constexpr int kLinkEvents = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_CONNECT_RETRIED |
                            ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                            ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;

}  // namespace

Subscriber::Subscriber(const std::string& endpoint, const std::vector<std::string>& topics,
                       const std::optional<SubscriberKeys>& keys)
    : endpoint_(endpoint),
      socket_(context_, zmq::socket_type::sub),
      monitor_(context_, socket_, kLinkEvents),
      has_keys_(keys.has_value()) {
  const Endpoint checked(endpoint, Endpoint::Use::kConnect);
  socket_.set(zmq::sockopt::rcvhwm, kMessagesAhead);
  socket_.set(zmq::sockopt::sndhwm, 0);  // Subscriptions past this mark would be dropped.
  socket_.set(zmq::sockopt::linger, 0);
  socket_.set(zmq::sockopt::ipv6, checked.is_ipv6);
  socket_.set(zmq::sockopt::tcp_keepalive, 1);
  socket_.set(zmq::sockopt::tcp_keepalive_idle, kKeepAliveIdleSeconds);
  socket_.set(zmq::sockopt::tcp_keepalive_intvl, kKeepAliveIntervalSeconds);
  socket_.set(zmq::sockopt::tcp_keepalive_cnt, kKeepAliveProbes);
  if (keys) {
    socket_.set(zmq::sockopt::curve_serverkey, keys->server.text());
    socket_.set(zmq::sockopt::curve_secretkey, keys->secret.text());
    socket_.set(zmq::sockopt::curve_publickey, keys->secret.public_key().text());
  }

  // Subscriptions made before connecting reach the publisher together.
  if (topics.empty()) {
    socket_.set(zmq::sockopt::subscribe, "");
  }
  for (const std::string& topic : topics) {
    socket_.set(zmq::sockopt::subscribe, topic_prefix(topic));
  }
  try {
    socket_.connect(checked.address);
  } catch (const zmq::error_t& error) {
    throw UsageError(fmt::format("endpoint \"{}\": {}", endpoint, error.what()));
  }
}

std::optional<WireHeader> Subscriber::next(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    update_link();  // First, so that an empty queue after kClosed means that nothing is left.
    if (const auto parts = try_receive(socket_); !parts.empty()) {
      return decode(parts);
    }
    if (link_ == Link::kClosed) {
      link_ = Link::kWaiting;
      break;
    }
    wait_readable({socket_, monitor_.socket()}, kStopCheckInterval);
  }
  return std::nullopt;
}

void Subscriber::update_link() {
  while (const auto event = monitor_.next()) {
    switch (event->type) {
      case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        link_ = Link::kConnected;
        was_ever_connected_ = true;
        hang_ups_ = 0;
        break;
      case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        throw Error(fmt::format("{}: the publisher does not allow this subscriber's key", endpoint_));
      case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
        throw Error(fmt::format("{}: the handshake failed; {}", endpoint_,
                                has_keys_ ? "does the publisher use CURVE?"
                                          : "if the publisher uses CURVE, give its public key"));
      case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
        note_hang_up();
        break;
      default:  // libzmq reports a disconnection before it has queued the last messages, but the retry after.
        link_ = link_ == Link::kConnected ? Link::kClosed : link_;
    }
  }
}

/// A publisher with another key just hangs up. But so does one that is closing, or a tunnel to none.
void Subscriber::note_hang_up() {
  constexpr int kTellingHangUps = 5;
  if (++hang_ups_ != kTellingHangUps) {
    return;
  }
  const std::string problem = fmt::format("{}: the other side hangs up during the handshake; {}", endpoint_,
                                          has_keys_ ? "is the server key right?" : "does it use CURVE?");
  if (has_keys_ && !was_ever_connected_) {
    throw Error(problem);
  }
  spdlog::warn("{}", problem);
}

WireHeader Subscriber::decode(const std::vector<zmq::message_t>& parts) const {
  try {
    if (parts.size() < 2) {
      throw Error("the message has no header");
    }
    WireHeader header = decode_header(parts[1].to_string_view());
    std::vector<std::uint64_t> sizes;
    for (const zmq::message_t& part : std::span(parts).subspan(2)) {
      sizes.push_back(part.size());
    }
    check_array_sizes(header, sizes);
    return header;
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", endpoint_, error.what()));
  }
}

}  // namespace skysift
