#include "pipeline/sinks/zeromq/audience.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <string_view>

namespace skysift {
namespace {

constexpr char kSubscribe = 1;
constexpr char kUnsubscribe = 0;

}  // namespace

Audience::Audience(zmq::context_t& context, zmq::socket_ref socket)
    : socket_(socket), monitor_(context, socket, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED) {
  socket_.set(zmq::sockopt::xpub_verboser, true);  // Otherwise equal subscriptions are reported once.
  socket_.set(zmq::sockopt::rcvhwm, 0);
}

void Audience::update() {
  for (auto parts = try_receive(socket_); !parts.empty(); parts = try_receive(socket_)) {
    update_connections();  // The sender may have connected just now.
    const auto sender = topics_.find(zmq_msg_get(parts.front().handle(), ZMQ_SRCFD));
    if (sender == topics_.end()) {
      continue;
    }
    const std::string_view request = parts.front().to_string_view();
    if (request.starts_with(kSubscribe)) {
      sender->second.emplace(request.substr(1));
    } else if (request.starts_with(kUnsubscribe)) {
      sender->second.erase(std::string(request.substr(1)));
    }
  }
  update_connections();
}

bool Audience::update_connections() {
  bool changed = false;
  while (const auto event = monitor_.next()) {
    if (event->type == ZMQ_EVENT_ACCEPTED) {
      topics_[event->value] = {};
    } else {
      topics_.erase(event->value);
    }
    changed = true;
  }
  return changed;
}

void Audience::await_news(std::chrono::milliseconds timeout) {
  wait_readable({socket_, monitor_.socket()}, timeout);
  update();
}

int Audience::subscribers() const {
  const auto has_topics = [](const auto& connection) { return !connection.second.empty(); };
  return static_cast<int>(std::ranges::count_if(topics_, has_topics));
}

std::vector<FileDescriptor> Audience::hold_connections() {
  // libzmq reports a disconnection before it closes the descriptor. So if it has reported nothing meanwhile,
  // none of the numbers had passed to another file.
  std::vector<FileDescriptor> held;
  do {
    held.clear();
    for (const auto& [descriptor, topics] : topics_) {
      held.emplace_back(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    }
  } while (update_connections());
  return held;
}

bool has_bytes_under_way(const FileDescriptor& connection) {
  pollfd hang_up{connection.get(), POLLRDHUP, 0};
  int bytes = 0;
  return poll(&hang_up, 1, 0) <= 0 && ioctl(connection.get(), SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

}  // namespace skysift
