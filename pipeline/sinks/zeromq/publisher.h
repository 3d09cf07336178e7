#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>
#include <zmq.hpp>

#include "pipeline/sinks/zeromq/audience.h"
#include "pipeline/sinks/zeromq/backlog.h"
#include "pipeline/sinks/zeromq/ipc_listener.h"
#include "pipeline/wire/encode.h"
#include "pipeline/wire/endpoint.h"

namespace skysift {

/// A publishing socket that goes at the pace of its slowest subscriber, so that none loses a message.
///
/// After a stop, subscribers get one more second in all. Then those that are behind are left behind.
class Publisher {
 public:
  /// Throws Error if the endpoint cannot be bound.
  Publisher(const Endpoint& endpoint, std::stop_token stop);

  /// With the port that was chosen, if that was left open.
  [[nodiscard]] const std::string& address() const { return address_; }

  int count_subscribers();
  /// Returns false if a stop came first.
  bool await_subscribers(int count);

  /// Sends to those who subscribe to the topic now. Waits while one of them is too far behind.
  void send(WireMessage message);
  /// Waits until subscribers have taken everything. No other call may follow, except the const ones.
  void close();

  [[nodiscard]] bool left_subscribers_behind() const { return gave_up_; }

 private:
  using Clock = std::chrono::steady_clock;

  void bind(const Endpoint& endpoint);
  /// Repeats `attempt`, which may block briefly, until it succeeds or the time after a stop is used up.
  bool persist(const std::function<bool()>& attempt);
  void await_backlog(std::size_t bytes);
  void await_taken(const std::vector<FileDescriptor>& connections);

  std::stop_token stop_;
  std::string address_;
  Clock::duration waited_since_stop_{};
  bool gave_up_ = false;

  // Each of these needs those above it until it is destroyed.
  Backlog backlog_;
  zmq::context_t context_;
  zmq::socket_t socket_;
  std::optional<Audience> audience_;
  std::optional<IpcListener> ipc_listener_;
};

}  // namespace skysift
