#include "pipeline/wire/subscriber.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <cstdint>
#include <span>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/wire/endpoint.h"
#include "pipeline/wire/format.h"

namespace skysift {
namespace {

constexpr int kMessagesAhead = 16;
constexpr std::chrono::milliseconds kRoundLength{50};
constexpr int kRoundsBetweenProbes = 600;
constexpr int kProbePatienceMilliseconds = 30'000;  ///< So a vanished host is found within a minute.
constexpr int kRoundsToAwaitRetry = 10;
constexpr int kLinkEvents = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED |
                            ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                            ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;

}  // namespace

Subscriber::Subscriber(const std::string& endpoint, const std::vector<std::string>& topics,
                       const std::optional<SubscriberKeys>& keys)
    : endpoint_(endpoint),
      first_prefix_(topics.empty() ? "" : topic_prefix(topics.front())),
      socket_(context_, zmq::socket_type::sub),
      monitor_(context_, socket_, kLinkEvents),
      has_keys_(keys.has_value()) {
  const Endpoint checked(endpoint, Endpoint::Use::kConnect);
  address_ = checked.address;
  socket_.set(zmq::sockopt::rcvhwm, kMessagesAhead);
  socket_.set(zmq::sockopt::sndhwm, 0);  // Subscriptions past this mark would be dropped.
  socket_.set(zmq::sockopt::linger, 0);
  socket_.set(zmq::sockopt::ipv6, checked.is_ipv6);
  socket_.set(zmq::sockopt::tcp_maxrt, kProbePatienceMilliseconds);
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
    socket_.connect(address_);
  } catch (const zmq::error_t& error) {
    throw UsageError(fmt::format("endpoint \"{}\": {}", endpoint, error.what()));
  }
}

std::optional<WireHeader> Subscriber::next(const std::stop_token& stop) {
  for (std::int64_t round = 1; !stop.stop_requested(); ++round) {
    update_link();  // First, so that an empty queue after kClosed means that nothing is left.
    if (const auto parts = try_receive(socket_); !parts.empty()) {
      return decode(parts);
    }
    if (link_ == Link::kClosed) {
      link_ = Link::kWaiting;
      break;
    }
    if (link_ == Link::kConnected && round % kRoundsBetweenProbes == 0) {
      probe();
    }
    if (rounds_without_retry_ && ++*rounds_without_retry_ > kRoundsToAwaitRetry) {
      connect_again();
    }
    wait_readable({socket_, monitor_.socket()}, kRoundLength);
  }
  return std::nullopt;
}

void Subscriber::update_link() {
  while (const auto event = monitor_.next()) {
    switch (event->type) {
      case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        link_ = Link::kConnected;
        was_ever_connected_ = true;
        has_warned_of_stranger_ = false;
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
      case ZMQ_EVENT_DISCONNECTED:
        rounds_without_retry_ = 0;
        break;
      default:
        note_retry();
    }
  }
}

/// libzmq reports a disconnection before it has queued the last messages, but the retry after.
void Subscriber::note_retry() {
  rounds_without_retry_.reset();
  link_ = link_ == Link::kConnected ? Link::kClosed : link_;
}

/// Sends what changes nothing, but which the publisher's host must acknowledge. TCP's keep-alives would also
/// go out while the queue is full. A publisher that has finished resets them, and libzmq then drops what it
/// has not read yet.
void Subscriber::probe() {
  socket_.set(zmq::sockopt::subscribe, first_prefix_);
}

/// libzmq gives up for good, and in silence, on another type of socket or a message that it has no memory
/// for.
void Subscriber::connect_again() {
  if (!std::exchange(has_warned_of_stranger_, true)) {
    spdlog::warn("{}: the other side is no publisher, or its message is too large; trying again", endpoint_);
  }
  socket_.disconnect(address_);
  socket_.connect(address_);
  note_retry();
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
