#include "app/http/connection.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "app/http/limits.h"

namespace skysift::http {
namespace {

using namespace std::chrono_literals;

constexpr auto kLingerTime = 1s;
constexpr std::string_view kEndOfHead = "\r\n\r\n";

}  // namespace

Connection::Connection(FileDescriptor socket)
    : socket_(std::move(socket)), deadline_(Clock::now() + kTransferTime) {}

void Connection::advance() {
  if (state_ == State::kAwaiting) {
    take_answer();
  }
  if (state_ == State::kSending) {
    send();
  } else if (state_ == State::kReceiving || state_ == State::kLingering) {
    receive();
  }
  if (Clock::now() < deadline_) {
    return;
  }
  if (state_ == State::kReceiving) {
    refuse("408 Request Timeout", fmt::format("a request must arrive within {} s", kTransferTime.count()));
  } else if (state_ == State::kSending || state_ == State::kLingering) {
    state_ = State::kClosed;
  }
}

void Connection::await(std::future<Answer> answer) {
  answer_ = std::move(answer);
  state_ = State::kAwaiting;
}

void Connection::refuse(std::string_view status, std::string_view cause) {
  start_sending(
      fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Type: text/plain\r\nContent-Length: {}{}{}\n",
                  status, cause.size() + 1, kEndOfHead, cause));
}

void Connection::receive() {
  std::array<char, kMaxHeadBytes + kMaxBodyBytes> buffer;
  const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (count == 0 || (count < 0 && errno != EAGAIN)) {
    state_ = State::kClosed;
  }
  if (count <= 0 || state_ == State::kLingering) {
    return;
  }
  request_.append(buffer.data(), count);
  if (std::string_view(request_).substr(0, kMaxHeadBytes).find(kEndOfHead) != std::string_view::npos) {
    state_ = State::kReceived;
  } else if (request_.size() >= kMaxHeadBytes) {
    refuse("431 Request Header Fields Too Large",
           fmt::format("the request line and the headers may have {} bytes", kMaxHeadBytes));
  }
}

void Connection::take_answer() {
  if (answer_.wait_for(0s) != std::future_status::ready) {
    return;
  }
  try {
    if (Answer answer = answer_.get()) {
      start_sending(std::move(*answer));
    } else if (request_.size() < kMaxHeadBytes + kMaxBodyBytes) {
      state_ = State::kReceiving;
    } else {
      refuse("413 Payload Too Large", "the request is too large");
    }
  } catch (const std::exception& error) {
    refuse("500 Internal Server Error", error.what());
  }
}

void Connection::start_sending(std::string response) {
  unsent_ = std::move(response);
  state_ = State::kSending;
  deadline_ = Clock::now() + kTransferTime;
}

void Connection::send() {
  const ssize_t count = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (count < 0) {
    state_ = errno == EAGAIN ? state_ : State::kClosed;
    return;
  }
  unsent_.erase(0, count);
  if (unsent_.empty()) {
    shutdown(socket_.get(), SHUT_WR);
    state_ = State::kLingering;
    deadline_ = Clock::now() + kLingerTime;
  }
}

}  // namespace skysift::http
