#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>
#include <zmq.hpp>

#include "pipeline/wire/curve_key.h"
#include "pipeline/wire/header.h"
#include "pipeline/wire/socket_io.h"

namespace skysift {

/// For a publisher that uses CURVE.
struct SubscriberKeys {
  CurveKey server;  ///< The publisher's public key.
  CurveKey secret;  ///< The subscriber's own.
};

/// Receives from a `zeromq` sink, which need not be there yet. It reads only a few messages ahead.
class Subscriber {
 public:
  /// Each topic is a stage, STAGE/FOLDER or STAGE/SOURCE; none means all. Throws UsageError.
  Subscriber(const std::string& endpoint, const std::vector<std::string>& topics,
             const std::optional<SubscriberKeys>& keys = {});

  /// Waits for the next message. Returns nothing when asked to stop, or when the publisher has closed and all
  /// its messages are read; a further call then waits for the next publisher.
  /// Throws Error if a message is not in the wire format, or if the keys do not fit.
  std::optional<WireHeader> next(const std::stop_token& stop);

 private:
  enum class Link { kWaiting, kConnected, kClosed };

  void update_link();
  void note_hang_up();
  void note_retry();
  void probe();
  void connect_again();
  [[nodiscard]] WireHeader decode(const std::vector<zmq::message_t>& parts) const;

  std::string endpoint_;
  std::string address_;
  std::string first_prefix_;
  zmq::context_t context_;
  zmq::socket_t socket_;
  SocketMonitor monitor_;
  Link link_ = Link::kWaiting;
  bool has_keys_;
  bool was_ever_connected_ = false;
  int hang_ups_ = 0;                         ///< Handshakes in a row that the other side broke off.
  std::optional<int> rounds_without_retry_;  ///< Counts from a disconnection until libzmq tries again.
  bool has_warned_of_stranger_ = false;
};

}  // namespace skysift
