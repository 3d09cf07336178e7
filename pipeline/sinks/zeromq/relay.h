#pragma once

#include <atomic>
#include <thread>
#include <zmq.hpp>

#include "pipeline/sinks/file_descriptor.h"

namespace skysift {

/// Joins a ZeroMQ socket to a connection that was accepted elsewhere, which libzmq has no way to adopt, by
/// passing the bytes on in both directions. The destructor hangs up at once.
class Relay {
 public:
  /// Connects `socket`. Throws Error with the cause alone.
  Relay(zmq::socket_ref socket, FileDescriptor peer);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  /// Whether the relay has taken all that libzmq has written so far.
  [[nodiscard]] bool has_caught_up() const;
  /// The peer has gone; or libzmq has hung up, and the peer has taken every byte.
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  void pass_outward();
  void pass_inward();

  FileDescriptor peer_;
  FileDescriptor inner_;
  std::atomic<bool> has_ended_ = false;
  std::jthread outward_;
  std::jthread inward_;
};

}  // namespace skysift
