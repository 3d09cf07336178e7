#include "pipeline/wire/socket_io.h"

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

namespace skysift {

std::vector<zmq::message_t> try_receive(zmq::socket_ref socket) {
  std::vector<zmq::message_t> parts;
  while (parts.empty() || parts.back().more()) {
    zmq::message_t part;
    if (zmq_msg_recv(part.handle(), socket.handle(), ZMQ_DONTWAIT) >= 0) {
      parts.push_back(std::move(part));
    } else if (zmq_errno() == EAGAIN) {
      break;  // Messages arrive whole, so this is before the first part.
    } else if (zmq_errno() != EINTR) {
      throw zmq::error_t();
    }
  }
  return parts;
}

void send_parts(zmq::socket_ref socket, std::vector<zmq::message_t> parts) {
  for (zmq::message_t& part : parts) {
    while (zmq_msg_send(part.handle(), socket.handle(), &part == &parts.back() ? 0 : ZMQ_SNDMORE) < 0) {
      if (zmq_errno() != EINTR) {
        throw zmq::error_t();
      }
    }
  }
}

void wait_readable(std::initializer_list<zmq::socket_ref> sockets, std::chrono::milliseconds timeout,
                   std::optional<int> descriptor) {
  std::vector<zmq_pollitem_t> items;
  for (zmq::socket_ref socket : sockets) {
    items.push_back({socket.handle(), 0, ZMQ_POLLIN, 0});
  }
  if (descriptor) {
    items.push_back({nullptr, *descriptor, ZMQ_POLLIN, 0});
  }
  if (zmq_poll(items.data(), static_cast<int>(items.size()), timeout.count()) < 0 && zmq_errno() != EINTR) {
    throw zmq::error_t();
  }
}

SocketMonitor::SocketMonitor(zmq::context_t& context, zmq::socket_ref watched, int types)
    : watched_(watched), events_(context, zmq::socket_type::pair) {
  static std::atomic<std::uint64_t> monitors = 0;  // libzmq frees an address only some time after its use.
  const std::string address = "inproc://monitor-" + std::to_string(++monitors);
  events_.set(zmq::sockopt::rcvhwm, 0);  // A full queue of events would block libzmq's I/O thread.
  events_.set(zmq::sockopt::linger, 0);
  if (zmq_socket_monitor(watched_.handle(), address.c_str(), types) != 0) {
    throw zmq::error_t();
  }
  events_.connect(address);
}

SocketMonitor::~SocketMonitor() {
  // Otherwise the I/O thread would wait for ever to hand its next event to a closed socket.
  zmq_socket_monitor(watched_.handle(), nullptr, 0);
}

std::optional<SocketMonitor::Event> SocketMonitor::next() {
  const std::vector<zmq::message_t> parts = try_receive(events_);
  if (parts.empty()) {
    return std::nullopt;
  }
  std::uint16_t type = 0;
  std::int32_t value = 0;
  const auto* bytes = parts.front().data<char>();
  std::memcpy(&type, bytes, sizeof type);
  std::memcpy(&value, bytes + sizeof type, sizeof value);
  return Event{type, value};
}

}  // namespace skysift
