#include "pipeline/sinks/zeromq/publisher.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>
#include <thread>
#include <utility>

namespace skysift {
namespace {

using namespace std::chrono_literals;

// A subscriber has room for one more message while no more than this is queued for it.
constexpr Backlog::Amount kFileQueue{15, 64 << 20};
constexpr Backlog::Amount kCameraQueue{511, 256 << 20};  ///< A fifth of a second of 64 cameras.
/// Ends are small, and tell a subscriber that was behind what it has missed.
constexpr Backlog::Amount kQueueForEnds{4095, std::numeric_limits<std::size_t>::max()};

constexpr auto kStopCheckInterval = 50ms;
constexpr auto kCloseCheckInterval = 2ms;
constexpr auto kFirstTakenCheck = 20us;
constexpr auto kPatienceAfterStop = 1s;
constexpr auto kStallWorthLogging = 5s;
constexpr auto kTimeBetweenWarnings = 1min;
/// A subscriber's topics arrive one by one, and nothing marks the last.
constexpr auto kTimeForMoreTopics = 100ms;

bool send_if_room(Outlet& outlet, const WireMessage& message, bool is_live) {
  const Backlog::Amount limit = is_live ? kCameraQueue : kFileQueue;
  const bool has_room = outlet.backlog(is_live).is_within(message.is_end ? kQueueForEnds : limit);
  if (has_room) {
    outlet.send(message, is_live);
  }
  return has_room;
}

}  // namespace

Publisher::Publisher(const Endpoint& endpoint, std::stop_token stop, const Access& access)
    : stop_(std::move(stop)), audience_(std::in_place, endpoint, access), address_(audience_->address()) {}

int Publisher::count_subscribers() {
  int count = 0;
  audience_->for_each_subscriber([&](const Outlet& /*outlet*/) { ++count; });
  return count;
}

bool Publisher::await_subscribers(int count) {
  do {
    while (count_subscribers() < count) {
      if (stop_.stop_requested()) {
        return false;
      }
      std::this_thread::sleep_for(kStopCheckInterval);
    }
    std::this_thread::sleep_for(kTimeForMoreTopics);
  } while (count_subscribers() < count);
  return true;
}

void Publisher::send(const WireMessage& message) {
  persist([&] { return await_room(message.topic); });
  // Only this thread fills the files' queues, so there is still room, unless the wait was given up.
  audience_->for_each_subscriber([&](Outlet& outlet) {
    if (outlet.wants(message.topic)) {
      send_if_room(outlet, message, /*is_live=*/false);
    }
  });
}

void Publisher::offer(const WireMessage& message) {
  audience_->for_each_subscriber([&](Outlet& outlet) {
    if (!outlet.wants(message.topic) || send_if_room(outlet, message, /*is_live=*/true)) {
      return;
    }
    ++missed_;
    if (const Clock::time_point now = Clock::now(); now >= next_warning_) {
      next_warning_ = now + kTimeBetweenWarnings;
      spdlog::warn("a subscriber on {} ({}) is behind, and misses messages of cameras ({} so far)", address_,
                   outlet.name(), missed_);
    }
  });
}

bool Publisher::await_taken(const std::vector<WireMessage>& ends) {
  bool is_taken = false;
  const Clock::time_point start = Clock::now();
  persist([&] {
    bool is_under_way = false;
    audience_->for_each_subscriber([&](Outlet& outlet) {
      if (std::ranges::any_of(ends, [&](const WireMessage& end) { return outlet.wants(end.topic); })) {
        (outlet.has_taken_files() ? is_taken : is_under_way) = true;
      }
    });
    if (is_under_way) {  // No event tells of it. The checks thin out, and add a quarter to the wait at most.
      std::this_thread::sleep_for(
          std::clamp<Clock::duration>((Clock::now() - start) / 4, kFirstTakenCheck, kStopCheckInterval));
    }
    return !is_under_way;
  });
  return is_taken && !gave_up_;
}

void Publisher::close() {
  // This wait has its own time, so that those who keep up get their ends even if another has used it all.
  waited_since_stop_ = {};
  const bool had_given_up = std::exchange(gave_up_, false);
  persist([&] {
    std::this_thread::sleep_for(kCloseCheckInterval);
    return audience_->try_to_finish();
  });
  gave_up_ = gave_up_ || had_given_up;
  audience_.reset();
}

void Publisher::persist(const std::function<bool()>& attempt) {
  const Clock::time_point start = Clock::now();
  bool logged = false;
  while (!gave_up_) {
    const Clock::time_point before = Clock::now();
    const bool done = attempt();
    const Clock::time_point after = Clock::now();
    if (stop_.stop_requested()) {
      waited_since_stop_ += after - before;
    }
    if (done) {
      return;
    }
    gave_up_ = waited_since_stop_ > kPatienceAfterStop;
    if (after - start > kStallWorthLogging && !std::exchange(logged, true)) {
      spdlog::info("waiting for a subscriber on {} to read its messages", address_);
    }
  }
}

/// Returns true if all who want the topic have room. Otherwise it waits briefly for one of them.
bool Publisher::await_room(const std::string& topic) {
  std::optional<Backlog> full;
  audience_->for_each_subscriber([&](const Outlet& outlet) {
    if (outlet.wants(topic) && !outlet.backlog(/*is_live=*/false).is_within(kFileQueue)) {
      full = outlet.backlog(/*is_live=*/false);
    }
  });
  if (full) {
    full->wait_until_within(kFileQueue, kStopCheckInterval);
  }
  return !full;
}

}  // namespace skysift
