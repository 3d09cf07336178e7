#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>
#include <zmq.hpp>

#include "pipeline/sinks/file_descriptor.h"
#include "pipeline/wire/socket_io.h"

namespace skysift {

/// Knows who is connected to an XPUB socket. Make it before the socket binds; destroy it before it closes.
class Audience {
 public:
  Audience(zmq::context_t& context, zmq::socket_ref socket);

  /// Takes in who has come, subscribed or gone. This also lets libzmq free what it queued for those gone.
  void update();
  /// Updates as soon as there is news, or after `timeout`.
  void await_news(std::chrono::milliseconds timeout);

  /// The connections with a subscription. One with several topics counts once.
  [[nodiscard]] int subscribers() const;

  /// A duplicate of each connection's descriptor, which keeps it open after libzmq has closed its own.
  std::vector<FileDescriptor> hold_connections();

 private:
  /// Returns whether any connection came or went.
  bool update_connections();

  zmq::socket_ref socket_;
  SocketMonitor monitor_;
  std::map<int, std::set<std::string>> topics_;  ///< For each connection, by its descriptor.
};

/// Whether the peer is still there, and has yet to take bytes that were written to `connection`.
bool has_bytes_under_way(const FileDescriptor& connection);

}  // namespace skysift
