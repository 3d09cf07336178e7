#include "pipeline/sinks/zeromq/outlet.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "pipeline/wire/socket_io.h"

namespace skysift {
namespace {

constexpr char kSubscribe = 1;
constexpr char kUnsubscribe = 0;
constexpr std::int64_t kMaxRequestBytes = 64 << 10;
/// libzmq's time to write out the few kilobytes that it has copied, for which there is room.
constexpr int kLingerMilliseconds = 5000;

zmq::socket_t make_socket(zmq::context_t& context, const std::optional<CurveKey>& secret) {
  zmq::socket_t socket(context, zmq::socket_type::xpub);
  socket.set(zmq::sockopt::sndhwm, 0);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::immediate, true);  // So that nothing stays queued once the peer has gone.
  socket.set(zmq::sockopt::maxmsgsize, kMaxRequestBytes);
  if (secret) {
    socket.set(zmq::sockopt::curve_server, true);
    socket.set(zmq::sockopt::curve_secretkey, secret->text());
  }
  return socket;
}

}  // namespace

Outlet::Outlet(zmq::context_t& context, Peer peer, const std::optional<CurveKey>& secret)
    : name_(std::move(peer.name)),
      socket_(make_socket(context, secret)),
      relay_(context, socket_, std::move(peer.socket)) {}

void Outlet::update() {
  for (auto parts = try_receive(socket_); !parts.empty(); parts = try_receive(socket_)) {
    const std::string_view request = parts.front().to_string_view();
    if (request.starts_with(kSubscribe)) {
      topics_.emplace(request.substr(1));
    } else if (request.starts_with(kUnsubscribe)) {
      topics_.erase(std::string(request.substr(1)));
    }
  }
}

bool Outlet::wants(std::string_view topic) const {
  return std::ranges::any_of(topics_, [&](const std::string& prefix) { return topic.starts_with(prefix); });
}

void Outlet::send(const WireMessage& message, bool is_live) {
  send_parts(socket_, (is_live ? cameras_ : files_).lend(message));
  if (!is_live) {
    // libzmq gives a small message back once it has copied it. The second round covers the write that
    // follows.
    rounds_to_await_ = 2;
  }
}

bool Outlet::has_taken_files() {
  if (!files_.is_within({}) || relay_.bytes_taken() < awaited_bytes_) {
    return false;
  }
  if (rounds_to_await_ == 0) {
    return true;
  }
  --rounds_to_await_;
  awaited_bytes_ = relay_.bytes_given();
  return false;
}

void Outlet::try_to_finish() {
  // Lingering alone would not do: it cannot be interrupted, and it loses a last write that finds no room.
  if (socket_ && files_.is_within({}) && cameras_.is_within({}) && relay_.has_caught_up()) {
    update();
    socket_.set(zmq::sockopt::linger, topics_.empty() ? 0 : kLingerMilliseconds);
    socket_.close();
  }
}

}  // namespace skysift
