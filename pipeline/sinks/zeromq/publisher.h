#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "pipeline/sinks/zeromq/audience.h"
#include "pipeline/wire/encode.h"
#include "pipeline/wire/endpoint.h"

namespace skysift {

/// Sends files' messages at the pace of their slowest subscriber, and cameras' to those who have room.
///
/// One thread may call `offer` while another makes the other calls, except `close`.
/// After a stop, subscribers get a second for `send` and one for `close`. Then they are left behind.
class Publisher {
 public:
  /// Throws Error if the endpoint cannot be bound.
  Publisher(const Endpoint& endpoint, std::stop_token stop, const Access& access = {});

  /// With the port that was chosen, if that was left open.
  [[nodiscard]] const std::string& address() const { return address_; }

  int count_subscribers();
  /// Returns false if a stop came first.
  bool await_subscribers(int count);

  /// Sends a file's message to those who subscribe to the topic now. Waits while one is too far behind.
  void send(const WireMessage& message);
  /// Sends a camera's message likewise, but passes over those who are too far behind.
  void offer(const WireMessage& message);
  /// Waits until those who want any of a file's `ends` have taken all that `send` gave them.
  /// Returns false if there is nobody such, or they were left behind.
  bool await_taken(const std::vector<WireMessage>& ends);
  /// Waits until subscribers have taken everything. No other call may follow, except the const ones.
  void close();

  [[nodiscard]] bool left_subscribers_behind() const { return gave_up_; }
  /// How often `offer` has passed over a subscriber.
  [[nodiscard]] std::int64_t missed() const { return missed_; }

 private:
  using Clock = std::chrono::steady_clock;

  /// Repeats `attempt`, which may block briefly, until it succeeds or the time after a stop is used up.
  void persist(const std::function<bool()>& attempt);
  bool await_room(const std::string& topic);

  std::stop_token stop_;
  std::optional<Audience> audience_;
  std::string address_;
  Clock::duration waited_since_stop_{};
  bool gave_up_ = false;
  std::int64_t missed_ = 0;
  Clock::time_point next_warning_;
};

}  // namespace skysift
