#pragma once

#include <optional>
#include <string>

#include "pipeline/sinks/zeromq/ipc_listener.h"
#include "pipeline/storage/file_descriptor.h"
#include "pipeline/wire/endpoint.h"

namespace skysift {

/// Whoever has connected to a Listener.
struct Peer {
  FileDescriptor socket;  ///< It blocks.
  std::string name;       ///< For the log: an address, or a process.
};

/// Takes connections at a tcp or ipc endpoint.
class Listener {
 public:
  /// Throws Error with the endpoint and the cause.
  explicit Listener(const Endpoint& endpoint);

  /// With the port that was chosen, if that was left open.
  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] bool is_open_to_other_hosts() const { return is_open_to_other_hosts_; }
  /// Is readable while somebody waits.
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Does not wait. Throws Error with the cause alone, as when there are no more descriptors.
  std::optional<Peer> accept();

 private:
  void listen_on_tcp(const Endpoint& endpoint);

  std::string address_;
  bool is_open_to_other_hosts_ = false;
  FileDescriptor socket_;
  std::optional<IpcListener> ipc_;
};

}  // namespace skysift
