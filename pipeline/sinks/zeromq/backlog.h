#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>
#include <zmq.hpp>

#include "pipeline/wire/encode.h"

namespace skysift {

/// Lends messages to libzmq without copying them, and counts those that it has not given back.
/// Copies share one count. Any thread may call it.
class Backlog {
 public:
  struct Amount {
    std::size_t messages = 0;
    std::size_t bytes = 0;
  };

  /// The message's parts. They keep it alive until the connection has taken them.
  std::vector<zmq::message_t> lend(WireMessage message);

  [[nodiscard]] bool is_within(Amount limit) const;
  void wait_until_within(Amount limit, std::chrono::milliseconds timeout) const;

 private:
  class Loan;

  struct Ledger {
    std::mutex mutex;
    std::condition_variable shrunk;
    Amount out;

    [[nodiscard]] bool is_within(Amount limit) const {
      return out.messages <= limit.messages && out.bytes <= limit.bytes;
    }
  };

  std::shared_ptr<Ledger> ledger_ = std::make_shared<Ledger>();
};

}  // namespace skysift
