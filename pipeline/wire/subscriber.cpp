#include "pipeline/wire/subscriber.h"

#include <fmt/format.h>

#include <chrono>
#include <span>

#include "pipeline/core/error.h"
#include "pipeline/wire/endpoint.h"
#include "pipeline/wire/format.h"

namespace skysift {
namespace {

constexpr int kMessagesAhead = 16;
constexpr std::chrono::milliseconds kStopCheckInterval{50};

}  // namespace

Subscriber::Subscriber(const std::string& endpoint, const std::vector<std::string>& topics)
    : endpoint_(endpoint),
      socket_(context_, zmq::socket_type::sub),
      monitor_(context_, socket_, ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_CONNECT_RETRIED) {
  const Endpoint checked(endpoint, Endpoint::Use::kConnect);
  socket_.set(zmq::sockopt::rcvhwm, kMessagesAhead);
  socket_.set(zmq::sockopt::sndhwm, 0);  // Subscriptions past this mark would be dropped.
  socket_.set(zmq::sockopt::linger, 0);
  socket_.set(zmq::sockopt::ipv6, checked.is_ipv6);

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
  // libzmq reports a disconnection before it has queued the last messages, but the retry after.
  while (const auto event = monitor_.next()) {
    if (event->type == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
      link_ = Link::kConnected;
    } else if (link_ == Link::kConnected) {
      link_ = Link::kClosed;
    }
  }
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
