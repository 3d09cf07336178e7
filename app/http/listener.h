#pragma once

#include <string>

#include "pipeline/storage/file_descriptor.h"

namespace skysift::http {

struct HostAndPort {
  std::string host;  ///< Numeric. An IPv6 address has no brackets.
  int port = 0;

  [[nodiscard]] std::string url() const;
};

/// Where a Listener with this address is reached. Throws UsageError if it is malformed.
HostAndPort resolve_numerically(const std::string& address);

/// A listening, non-blocking TCP socket whose port no other process can share.
struct Listener {
  /// `address` is HOST:PORT, [IPv6]:PORT, or for loopback :PORT or PORT. Port 0 takes a free one.
  /// Throws UsageError if it is malformed, and Error if it cannot be had.
  explicit Listener(const std::string& address);

  FileDescriptor socket;
  std::string url;  ///< With the numeric address, and the port that was taken.
  bool is_loopback = false;
};

/// Whether this is a numeric address of the loopback interface. An IPv6 one has no brackets.
bool is_loopback_address(const std::string& host);

}  // namespace skysift::http
