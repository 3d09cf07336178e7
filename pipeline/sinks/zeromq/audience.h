#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>
#include <zmq.hpp>

#include "pipeline/sinks/zeromq/key_checker.h"
#include "pipeline/sinks/zeromq/listener.h"
#include "pipeline/sinks/zeromq/outlet.h"

namespace skysift {

inline constexpr int kMaxConnections = 100;

/// Who may subscribe.
struct Access {
  std::optional<CurveKey> secret;  ///< The publisher's. It turns CURVE on.
  std::vector<CurveKey> allowed;   ///< Subscribers' public keys. With none, any is allowed.
};

/// Those who are connected to an endpoint. A thread of its own lets them in, and clears them away.
class Audience {
 public:
  /// Throws Error if the endpoint cannot be bound.
  Audience(const Endpoint& endpoint, const Access& access);

  /// With the port that was chosen, if that was left open.
  [[nodiscard]] const std::string& address() const { return address_; }

  /// Any thread may call it. It holds up the others meanwhile, so `action` must not wait.
  void for_each_subscriber(const std::function<void(Outlet&)>& action);

  /// Lets nobody else in, and hangs up on those who have taken everything. Returns whether all have gone.
  /// Once it has been called, no other call may follow.
  bool try_to_finish();

 private:
  void keep_door(const std::stop_token& stop);
  void admit(Peer peer);
  void clear_away_ended();

  std::optional<CurveKey> secret_;
  zmq::context_t context_;
  KeyChecker key_checker_;
  std::optional<Listener> listener_;
  std::string address_;
  std::mutex mutex_;
  std::list<Outlet> outlets_;  ///< Only the doorkeeper adds and removes, as long as it runs.
  std::jthread doorkeeper_;
};

}  // namespace skysift
