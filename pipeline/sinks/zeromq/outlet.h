#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <zmq.hpp>

#include "pipeline/sinks/zeromq/backlog.h"
#include "pipeline/sinks/zeromq/listener.h"
#include "pipeline/sinks/zeromq/relay.h"
#include "pipeline/wire/curve_key.h"

namespace skysift {

/// An XPUB socket for one subscriber alone, with no limit of its own. No call waits for the subscriber.
///
/// A shared socket could not serve files and cameras together. Once it has dropped a message for a
/// subscriber, it skips that one silently for a while, even with ZMQ_XPUB_NODROP, and does not tell which one
/// that is. Nor can it limit a queue by its bytes.
class Outlet {
 public:
  /// With a `secret` key it speaks CURVE. Throws Error or zmq::error_t.
  Outlet(zmq::context_t& context, Peer peer, const std::optional<CurveKey>& secret);

  /// Takes in the subscriptions that have come. None comes before the handshake has succeeded.
  void update();
  [[nodiscard]] bool is_subscribed() const { return !topics_.empty() && !has_ended(); }
  [[nodiscard]] bool wants(std::string_view topic) const;

  void send(const WireMessage& message, bool is_live);
  /// What is queued of cameras' messages, or of files'.
  [[nodiscard]] const Backlog& backlog(bool is_live) const { return is_live ? cameras_ : files_; }

  /// Whether the subscriber has taken all messages of files. Repeat it until so; cameras' may go on
  /// meanwhile.
  bool has_taken_files();

  /// Hangs up if nothing is queued. Repeat it until `has_ended`, with no other call between.
  void try_to_finish();
  [[nodiscard]] bool has_ended() const { return relay_.has_ended(); }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
  std::set<std::string> topics_;
  Backlog files_;
  Backlog cameras_;
  std::int64_t awaited_bytes_ = 0;
  int rounds_to_await_ = 0;
  zmq::socket_t socket_;
  Relay relay_;
};

}  // namespace skysift
