#include "pipeline/sinks/zeromq/key_checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "pipeline/wire/socket_io.h"

namespace skysift {

KeyChecker::KeyChecker(zmq::context_t& context, std::vector<CurveKey> allowed)
    : allowed_(std::move(allowed)), socket_(context, zmq::socket_type::rep) {
  socket_.set(zmq::sockopt::linger, 0);
  socket_.bind("inproc://zeromq.zap.01");
}

void KeyChecker::answer() {
  for (auto request = try_receive(socket_); !request.empty(); request = try_receive(socket_)) {
    // A request begins with a version and a number, and ends with the client's public key.
    const std::string_view status = admit(request.back()) ? "200" : "400";
    std::vector<zmq::message_t> reply = std::move(request);
    reply.resize(2);
    reply.emplace_back(status.data(), status.size());
    reply.resize(6);  // No text, user or metadata.
    send_parts(socket_, std::move(reply));
  }
}

bool KeyChecker::admit(const zmq::message_t& credentials) {
  const auto key = CurveKey::from_bytes({credentials.data<std::uint8_t>(), credentials.size()});
  if (!key) {
    return false;
  }
  if (allowed_.empty() || std::ranges::find(allowed_, *key) != allowed_.end()) {
    return true;
  }
  refusals_.warn(fmt::format("refused a subscriber, since its public key {} is not allowed", key->text()));
  return false;
}

}  // namespace skysift
