#include "pipeline/sinks/zeromq/listener.h"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <string_view>

#include "pipeline/core/error.h"
#include "pipeline/text/describe.h"

namespace skysift {
namespace {

constexpr const char* kForeignHost = "the host is no address or interface of this machine";

// These find a vanished host within a minute. Its kernel answers them, so a slow program is safe.
constexpr int kKeepAliveIdleSeconds = 30;
constexpr int kKeepAliveIntervalSeconds = 10;
constexpr int kKeepAliveProbes = 3;

std::string host_of(const sockaddr* address, socklen_t length) {
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(address, length, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

struct TcpAddress {
  sockaddr_storage storage{};
  socklen_t length = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  /// HOST:PORT.
  std::string text() {
    const std::string host = host_of(get(), length);
    if (storage.ss_family == AF_INET6) {
      return fmt::format("[{}]:{}", host, ntohs(reinterpret_cast<sockaddr_in6*>(&storage)->sin6_port));
    }
    return fmt::format("{}:{}", host, ntohs(reinterpret_cast<sockaddr_in*>(&storage)->sin_port));
  }
};

/// `*` and the names of interfaces become addresses. Anything else stays.
std::string numeric_host(const Endpoint& endpoint) {
  if (endpoint.host == "*") {
    return endpoint.is_ipv6 ? "::" : "0.0.0.0";
  }
  ifaddrs* first = nullptr;
  getifaddrs(&first);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_name == endpoint.host && entry->ifa_addr != nullptr &&
        entry->ifa_addr->sa_family == AF_INET) {
      return host_of(entry->ifa_addr, sizeof(sockaddr_in));
    }
  }
  return endpoint.host;
}

void set_option(const FileDescriptor& socket, int level, int name, int value) {
  if (setsockopt(socket.get(), level, name, &value, sizeof value) != 0) {
    throw Error(errno_text());
  }
}

/// TCP_USER_TIMEOUT is left alone, since it would also end the connection of a subscriber that only pauses.
void tune_tcp(const FileDescriptor& socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, kKeepAliveIdleSeconds);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, kKeepAliveIntervalSeconds);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kKeepAliveProbes);
}

/// Loopback has no congestion, and a host's default of BBR would spend half of the time on pacing's timers.
/// Connections inherit this from their listener; once one has begun with BBR, it stays paced.
void turn_off_pacing(const FileDescriptor& listener) {
  constexpr std::string_view kAlgorithm = "reno";  // Every kernel has it. A refusal costs only speed.
  setsockopt(listener.get(), IPPROTO_TCP, TCP_CONGESTION, kAlgorithm.data(), kAlgorithm.size());
}

}  // namespace

Listener::Listener(const Endpoint& endpoint) : address_(endpoint.address) {
  try {
    if (endpoint.ipc_path.empty()) {
      listen_on_tcp(endpoint);
    } else {
      socket_ = ipc_.emplace(endpoint.ipc_path).take_socket();
    }
  } catch (const Error& error) {
    throw Error(fmt::format("cannot publish on {}: {}", endpoint.address, error.what()));
  }
}

void Listener::listen_on_tcp(const Endpoint& endpoint) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(numeric_host(endpoint).c_str(), std::to_string(endpoint.port).c_str(), &hints, &found) !=
      0) {
    throw Error(kForeignHost);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  socket_ = FileDescriptor(socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket_) {
    throw Error(errno_text());
  }
  set_option(socket_, SOL_SOCKET, SO_REUSEADDR, 1);
  TcpAddress bound;
  if (bind(socket_.get(), found->ai_addr, found->ai_addrlen) != 0 || listen(socket_.get(), SOMAXCONN) != 0 ||
      getsockname(socket_.get(), bound.get(), &bound.length) != 0) {
    throw Error(errno == EADDRNOTAVAIL ? kForeignHost : errno_text());
  }
  const std::string text = bound.text();
  address_ = "tcp://" + text;
  is_open_to_other_hosts_ = !text.starts_with("127.") && !text.starts_with("[::1]");
  if (!is_open_to_other_hosts_) {
    turn_off_pacing(socket_);
  }
}

std::optional<Peer> Listener::accept() {
  TcpAddress address;
  FileDescriptor socket(accept4(socket_.get(), address.get(), &address.length, SOCK_CLOEXEC));
  if (!socket) {
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) {
      return std::nullopt;
    }
    throw Error(errno_text());
  }
  if (ipc_) {
    widen_ipc_buffer(socket.get());
    std::string name = fmt::format("process {}", process_behind(socket));
    return Peer{std::move(socket), std::move(name)};
  }
  tune_tcp(socket);
  return Peer{std::move(socket), address.text()};
}

}  // namespace skysift
