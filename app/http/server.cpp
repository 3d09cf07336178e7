#include "app/http/server.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/text/describe.h"
#include "pipeline/threads/start_threads.h"

namespace skysift::http {
namespace {

using enum Connection::State;

constexpr int kDeadlineCheckMilliseconds = 250;
constexpr std::chrono::milliseconds kPauseWithoutDescriptors{20};

}  // namespace

Server::Server(const Listener& listener, Responder respond)
    : listener_(listener), respond_(std::move(respond)), wake_event_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  if (!wake_event_) {
    throw Error("cannot start the HTTP server: " + errno_text());
  }
  const auto start = [this] {
    for (Lane& lane : lanes_) {
      lane.thread = std::jthread([this, &lane] {
        while (auto task = lane.tasks.pop()) {
          (*task)();
          wake();
        }
      });
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  };
  start_threads(start, [this] { close_lanes(); });
}

Server::~Server() {
  thread_.request_stop();
  wake();
  thread_.join();
  close_lanes();
}

void Server::close_lanes() {
  for (Lane& lane : lanes_) {
    lane.tasks.close();
  }
}

void Server::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    wait_for_events();
    // One a round, so that a crowd behind a client cannot push it out before it is heard.
    accept_one();
    for (Connection& connection : connections_) {
      connection.advance();
      if (connection.state() == kReceived) {
        dispatch(connection);
      }
    }
    connections_.remove_if([](const Connection& connection) { return connection.state() == kClosed; });
  }
}

void Server::wait_for_events() {
  std::vector<pollfd> polled{{listener_.socket.get(), POLLIN, 0}, {wake_event_.get(), POLLIN, 0}};
  for (const Connection& connection : connections_) {
    const short events = connection.state() == kSending ? POLLOUT : POLLIN;
    polled.push_back({connection.polled_socket(), events, 0});
  }
  poll(polled.data(), polled.size(), connections_.empty() ? -1 : kDeadlineCheckMilliseconds);
  eventfd_t wakes = 0;
  eventfd_read(wake_event_.get(), &wakes);
}

void Server::accept_one() {
  FileDescriptor socket(accept4(listener_.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket) {
    if (connections_.size() >= kMaxConnections) {
      drop_oldest_waiting_client();
    }
    connections_.emplace_back(std::move(socket));
  } else if (errno == EMFILE || errno == ENFILE) {
    std::this_thread::sleep_for(kPauseWithoutDescriptors);  // The listener stays readable meanwhile.
  }
}

void Server::drop_oldest_waiting_client() {
  static_assert(std::tuple_size_v<decltype(lanes_)> * kMaxRequestsPerLane < kMaxConnections,
                "there must always be one to drop");
  connections_.erase(std::ranges::find_if(
      connections_, [](const Connection& connection) { return connection.state() != kAwaiting; }));
}

void Server::dispatch(Connection& connection) {
  Lane& lane = lane_of(connection.request());
  const auto is_in_lane = [&](const Connection& other) {
    return other.state() == kAwaiting && &lane_of(other.request()) == &lane;
  };
  if (std::ranges::count_if(connections_, is_in_lane) >= kMaxRequestsPerLane) {
    connection.refuse("503 Service Unavailable", "too many requests are waiting");
    return;
  }
  std::packaged_task<Answer()> task([this, request = connection.request(), ports = connection.ports()] {
    return respond_(request, ports);
  });
  connection.await(task.get_future());
  lane.tasks.push(std::move(task));
}

Server::Lane& Server::lane_of(std::string_view request) {
  auto& [health, reading, changes] = lanes_;
  if (!request.starts_with("GET ") && !request.starts_with("HEAD ")) {
    return changes;
  }
  request.remove_prefix(request.find(' ') + 1);
  return request.starts_with("/healthz") || request.starts_with("/readyz") ? health : reading;
}

void Server::wake() const {
  eventfd_write(wake_event_.get(), 1);
}

}  // namespace skysift::http
