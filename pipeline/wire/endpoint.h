#pragma once

#include <cstdint>
#include <string>

namespace skysift {

/// A checked ZeroMQ address: tcp://HOST:PORT or ipc://PATH.
struct Endpoint {
  enum class Use { kBind, kConnect };

  /// Only for binding may the host be `*`, for all interfaces, and the port `*` or 0, for any free one.
  /// Throws UsageError.
  Endpoint(const std::string& text, Use use);

  std::string address;     ///< As libzmq takes it.
  std::string ipc_path;    ///< Empty for tcp.
  std::string host;        ///< Empty for ipc. An IPv6 address is without its brackets.
  std::uint16_t port = 0;  ///< 0 stands for any free one.
  bool is_ipv6 = false;
};

}  // namespace skysift
