#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <vector>
#include <zmq.hpp>

#include "pipeline/wire/encode.h"

namespace skysift {

/// Lends messages to libzmq without copying them, and counts the bytes that it has not given back.
/// It must outlive the ZeroMQ context.
class Backlog {
 public:
  /// The message's parts. They keep it alive until every subscriber's connection has taken them.
  std::vector<zmq::message_t> lend(WireMessage message);

  /// Returns false if more than `bytes` are still out after `timeout`.
  bool wait_until_at_most(std::size_t bytes, std::chrono::milliseconds timeout);

 private:
  class Loan;

  std::mutex mutex_;
  std::condition_variable shrunk_;
  std::size_t bytes_ = 0;
};

}  // namespace skysift
