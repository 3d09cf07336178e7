#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>
#include <zmq.hpp>

#include "pipeline/storage/file_descriptor.h"

namespace skysift {

/// Joins a ZeroMQ socket to a connection that was accepted elsewhere, which libzmq has no way to adopt, by
/// passing the bytes on in both directions. The destructor hangs up at once.
class Relay {
 public:
  /// Connects `socket`. Throws Error with the cause alone.
  Relay(zmq::context_t& context, zmq::socket_ref socket, FileDescriptor peer);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  /// Whether the relay has taken all that libzmq has written so far.
  [[nodiscard]] bool has_caught_up() const;
  /// How many bytes libzmq has written so far.
  [[nodiscard]] std::int64_t bytes_given() const;
  /// How many of them, at least, the peer has read or, over tcp, its host has acknowledged.
  [[nodiscard]] std::int64_t bytes_taken() const;
  /// The peer has gone; or libzmq has hung up, and the peer has taken every byte.
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  void splice_all();
  void pass_outward();
  void pass_inward();

  FileDescriptor peer_;
  FileDescriptor inner_;
  mutable std::mutex mutex_;  ///< Held while bytes leave `inner_`, so that each is counted once.
  std::int64_t bytes_read_ = 0;
  std::atomic<std::int64_t> bytes_written_ = 0;
  std::atomic<bool> has_ended_ = false;
  std::jthread outward_;
  std::jthread inward_;
};

}  // namespace skysift
