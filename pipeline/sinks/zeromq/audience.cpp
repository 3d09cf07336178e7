#include "pipeline/sinks/zeromq/audience.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <chrono>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/wire/socket_io.h"

namespace skysift {
namespace {

constexpr int kIoThreads = 4;  ///< They also encrypt. A subscriber is served by one of them.
constexpr std::chrono::milliseconds kRoundInterval{50};

}  // namespace

Audience::Audience(const Endpoint& endpoint, const Access& access)
    : secret_(access.secret),
      context_(kIoThreads),
      key_checker_(context_, access.allowed),
      listener_(std::in_place, endpoint),
      address_(listener_->address()) {
  if (!secret_ && listener_->is_open_to_other_hosts()) {
    spdlog::warn("anyone who can reach {} can read its messages, since the sink has no secret key", address_);
  }
  doorkeeper_ = std::jthread([this](const std::stop_token& stop) { keep_door(stop); });
}

void Audience::for_each_subscriber(const std::function<void(Outlet&)>& action) {
  const std::lock_guard lock(mutex_);
  for (Outlet& outlet : outlets_) {
    outlet.update();
    if (outlet.is_subscribed()) {
      action(outlet);
    }
  }
}

bool Audience::try_to_finish() {
  doorkeeper_ = {};
  listener_.reset();
  key_checker_.answer();  // libzmq also waits for this socket before it hangs up a CURVE connection.
  for (Outlet& outlet : outlets_) {
    outlet.try_to_finish();
  }
  clear_away_ended();
  return outlets_.empty();
}

void Audience::keep_door(const std::stop_token& stop) {
  SparseLog failures;
  const std::stop_callback wake(stop, [this] { shutdown(listener_->descriptor(), SHUT_RDWR); });
  while (!stop.stop_requested()) {
    try {
      wait_readable({key_checker_.socket()}, kRoundInterval, listener_->descriptor());
      key_checker_.answer();
      clear_away_ended();
      for_each_subscriber([](Outlet& /*outlet*/) {});  // Takes in idle ones' probes, which would pile up.
      if (std::optional<Peer> peer = listener_->accept()) {
        admit(std::move(*peer));
      }
    } catch (const std::exception& error) {
      if (stop.stop_requested()) {  // The listener has been shut down.
        break;
      }
      failures.warn(fmt::format("cannot take a subscriber on {}: {}", address_, error.what()));
      std::this_thread::sleep_for(kRoundInterval);  // The same peer may still be waiting.
    }
  }
}

void Audience::admit(Peer peer) {
  if (outlets_.size() >= kMaxConnections) {
    throw Error(fmt::format("there are {} connections already", kMaxConnections));
  }
  std::list<Outlet> newcomer;
  newcomer.emplace_back(context_, std::move(peer), secret_);
  const std::lock_guard lock(mutex_);
  outlets_.splice(outlets_.end(), newcomer);
}

void Audience::clear_away_ended() {
  std::list<Outlet> ended;  // They are destroyed outside the lock.
  const std::lock_guard lock(mutex_);
  for (auto next = outlets_.begin(); next != outlets_.end();) {
    if (const auto outlet = next++; outlet->has_ended()) {
      ended.splice(ended.end(), outlets_, outlet);
    }
  }
}

}  // namespace skysift
