#include "pipeline/sinks/zeromq/publisher.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "pipeline/core/error.h"

namespace skysift {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxQueuedMessages = 16;
constexpr std::size_t kMaxQueuedBytes = 64 << 20;  ///< One more message may be added to this much.

constexpr auto kStopCheckInterval = 50ms;
constexpr auto kPatienceAfterStop = 1s;
constexpr auto kStallWorthLogging = 5s;
/// A subscriber's topics arrive one by one, and nothing marks the last.
constexpr auto kTimeForMoreTopics = 100ms;
/// libzmq's time to write out the few kilobytes that it has copied, once the connections have room.
constexpr auto kLinger = 5000ms;
constexpr auto kLingerAfterStop = 250ms;

int to_option(std::chrono::milliseconds time) {
  return static_cast<int>(time.count());
}

}  // namespace

Publisher::Publisher(const Endpoint& endpoint, std::stop_token stop)
    : stop_(std::move(stop)), socket_(context_, zmq::socket_type::xpub) {
  socket_.set(zmq::sockopt::xpub_nodrop, true);
  socket_.set(zmq::sockopt::sndhwm, kMaxQueuedMessages);
  socket_.set(zmq::sockopt::sndtimeo, to_option(kStopCheckInterval));
  socket_.set(zmq::sockopt::linger, 0);
  socket_.set(zmq::sockopt::ipv6, endpoint.is_ipv6);
  audience_.emplace(context_, socket_);
  bind(endpoint);
}

void Publisher::bind(const Endpoint& endpoint) {
  const auto failure = [&](const char* cause) {
    return Error(fmt::format("cannot publish on {}: {}", endpoint.address, cause));
  };
  try {
    if (!endpoint.ipc_path.empty()) {
      socket_.set(zmq::sockopt::use_fd, ipc_listener_.emplace(endpoint.ipc_path).release_socket());
    }
    socket_.bind(endpoint.address);
  } catch (const zmq::error_t& error) {
    throw failure(error.num() == ENODEV ? "the host is no address or interface of this machine"
                                        : error.what());
  } catch (const Error& error) {
    throw failure(error.what());
  }
  address_ = endpoint.ipc_path.empty() ? socket_.get(zmq::sockopt::last_endpoint) : endpoint.address;
}

int Publisher::count_subscribers() {
  audience_->update();
  return audience_->subscribers();
}

bool Publisher::await_subscribers(int count) {
  do {
    while (count_subscribers() < count) {
      if (stop_.stop_requested()) {
        return false;
      }
      audience_->await_news(kStopCheckInterval);
    }
    std::this_thread::sleep_for(kTimeForMoreTopics);
  } while (count_subscribers() < count);
  return true;
}

void Publisher::send(WireMessage message) {
  await_backlog(kMaxQueuedBytes);
  std::vector<zmq::message_t> parts = backlog_.lend(std::move(message));
  for (zmq::message_t& part : parts) {
    const auto attempt = [&] { return try_send(socket_, part, &part != &parts.back()); };
    if (!persist(attempt)) {
      // From here on a full queue drops messages, and the other subscribers still get their ends.
      socket_.set(zmq::sockopt::xpub_nodrop, false);
      while (!attempt()) {
      }
    }
  }
}

void Publisher::close() {
  // Lingering alone would not do. It cannot be interrupted, and it ends once the kernel has the bytes; but a
  // subscriber with a full queue discards what it has not read when an ipc connection closes, and the kernel
  // gives up on a closed tcp connection that makes no progress.
  await_backlog(0);
  const std::vector<FileDescriptor> connections = audience_->hold_connections();
  await_taken(connections);

  ipc_listener_.reset();
  audience_.reset();
  socket_.set(zmq::sockopt::linger, to_option(stop_.stop_requested() ? kLingerAfterStop : kLinger));
  socket_.close();
  context_.close();
  await_taken(connections);
}

bool Publisher::persist(const std::function<bool()>& attempt) {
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
      return true;
    }
    gave_up_ = waited_since_stop_ > kPatienceAfterStop;
    if (after - start > kStallWorthLogging && !std::exchange(logged, true)) {
      spdlog::info("waiting for a subscriber on {} to read its messages", address_);
    }
  }
  return false;
}

void Publisher::await_backlog(std::size_t bytes) {
  persist([&] {
    if (backlog_.wait_until_at_most(bytes, kStopCheckInterval)) {
      return true;
    }
    audience_->update();
    return false;
  });
}

void Publisher::await_taken(const std::vector<FileDescriptor>& connections) {
  persist([&] {
    if (std::ranges::none_of(connections, has_bytes_under_way)) {
      return true;
    }
    std::this_thread::sleep_for(1ms);  // No event tells that a send queue has become empty.
    return false;
  });
}

}  // namespace skysift
