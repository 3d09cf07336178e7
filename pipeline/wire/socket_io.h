#pragma once

#include <chrono>
#include <initializer_list>
#include <optional>
#include <vector>
#include <zmq.hpp>

namespace skysift {

// Unlike those of cppzmq, these calls do not throw when a signal interrupts them.

/// All parts of the next message, or none if no message is waiting.
std::vector<zmq::message_t> try_receive(zmq::socket_ref socket);

/// For a socket that never makes a sender wait.
void send_parts(zmq::socket_ref socket, std::vector<zmq::message_t> parts);

/// Returns when one of the sockets has a message or `descriptor` is readable, after `timeout`, or on a
/// signal.
void wait_readable(std::initializer_list<zmq::socket_ref> sockets, std::chrono::milliseconds timeout,
                   std::optional<int> descriptor = {});

/// Tells what happens to a socket's connections. Make it before the socket binds or connects, and destroy it
/// before the socket closes.
class SocketMonitor {
 public:
  struct Event {
    int type = 0;   ///< One ZMQ_EVENT_ constant.
    int value = 0;  ///< Of ZMQ_EVENT_CONNECTED, the connection's file descriptor.
  };

  /// `types` is a mask of ZMQ_EVENT_ constants.
  SocketMonitor(zmq::context_t& context, zmq::socket_ref watched, int types);
  SocketMonitor(const SocketMonitor&) = delete;
  SocketMonitor& operator=(const SocketMonitor&) = delete;
  ~SocketMonitor();

  /// Does not wait.
  std::optional<Event> next();
  /// Is readable while there are events.
  zmq::socket_ref socket() { return events_; }

 private:
  zmq::socket_ref watched_;
  zmq::socket_t events_;
};

}  // namespace skysift
