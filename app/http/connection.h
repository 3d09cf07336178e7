#pragma once

#include <chrono>
#include <future>
#include <optional>
#include <string>
#include <string_view>

#include "app/http/local_client.h"
#include "pipeline/storage/file_descriptor.h"

namespace skysift::http {

/// The bytes of a response; nothing if the request's body has not all arrived.
using Answer = std::optional<std::string>;

/// One request and its answer, on a non-blocking socket, within the limits of size and time.
class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  enum class State {
    kReceiving,
    kReceived,  ///< The head is whole. The owner must call `await` or `refuse`.
    kAwaiting,
    kSending,
    kLingering,  ///< Closing with unread input would reset the connection, and lose the answer.
    kClosed,
  };

  explicit Connection(FileDescriptor socket);

  /// Does what can be done without waiting.
  void advance();
  void await(std::future<Answer> answer);
  void refuse(std::string_view status, std::string_view cause);

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const std::string& request() const { return request_; }
  [[nodiscard]] Ports ports() const { return ports_of(socket_.get()); }
  /// Negative while there is nothing to poll for.
  [[nodiscard]] int polled_socket() const { return state_ == State::kAwaiting ? -1 : socket_.get(); }

 private:
  void receive();
  void take_answer();
  void start_sending(std::string response);
  void send();

  FileDescriptor socket_;
  State state_ = State::kReceiving;
  Clock::time_point deadline_;
  std::string request_;
  std::future<Answer> answer_;
  std::string unsent_;
};

}  // namespace skysift::http
