#pragma once

#include <array>
#include <functional>
#include <list>
#include <thread>

#include "app/http/connection.h"
#include "app/http/limits.h"
#include "app/http/listener.h"
#include "pipeline/threads/bounded_queue.h"

namespace skysift::http {

/// Moves the bytes of all connections on one thread, and has requests answered on three others.
///
/// cpp-httplib's own loop gives a thread to each connection, for as long as the client trickles, and bounds
/// neither a line nor the number of headers. So the library is only shown requests that are in memory.
class Server {
 public:
  using Responder = std::function<Answer(const std::string& request, Ports ports)>;

  /// `listener` must outlive it. `respond` is called from several threads.
  Server(const Listener& listener, Responder respond);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

 private:
  /// Health checks, other reading, and changes have one each, so that none waits behind another kind.
  struct Lane {
    BoundedQueue<std::packaged_task<Answer()>> tasks{kMaxRequestsPerLane};
    std::jthread thread;
  };

  void close_lanes();
  void run(const std::stop_token& stop);
  void wait_for_events();
  void accept_one();
  void drop_oldest_waiting_client();
  void dispatch(Connection& connection);
  Lane& lane_of(std::string_view request);
  void wake() const;

  const Listener& listener_;
  const Responder respond_;
  const FileDescriptor wake_event_;
  std::list<Connection> connections_;  ///< Oldest first.
  std::array<Lane, 3> lanes_;
  std::jthread thread_;
};

}  // namespace skysift::http
