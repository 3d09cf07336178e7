#include "app/http/listener.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <memory>

#include "pipeline/core/error.h"
#include "pipeline/text/describe.h"
#include "pipeline/text/wording.h"

namespace skysift::http {
namespace {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses resolve(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const std::string port = colon == std::string::npos ? address : address.substr(colon + 1);
  std::string host = colon == std::string::npos ? "" : address.substr(0, colon);
  const bool in_brackets = host.starts_with('[') && host.ends_with(']');

  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), number);
  if (error != std::errc() || end != port.data() + port.size() ||
      (!in_brackets && host.find_first_of(":/") != std::string::npos)) {
    refuse("--http", fmt::format("{} is not HOST:PORT, [IPv6]:PORT or PORT, with a port of 0..65535",
                                 in_quotes(address)));
  }
  if (in_brackets) {
    host = host.substr(1, host.size() - 2);
  } else if (host.empty() || host == "localhost") {
    host = "127.0.0.1";
  } else if (host == "*") {
    host = "0.0.0.0";
  }

  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); failure != 0) {
    refuse("--http", fmt::format("cannot find the host {}: {}", in_quotes(host), gai_strerror(failure)));
  }
  return {found, freeaddrinfo};
}

HostAndPort host_and_port(const addrinfo& address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address.ai_addr, address.ai_addrlen, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), std::stoi(port.data())};
}

}  // namespace

std::string HostAndPort::url() const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return is_ipv6 ? fmt::format("http://[{}]:{}/", host, port) : fmt::format("http://{}:{}/", host, port);
}

HostAndPort resolve_numerically(const std::string& address) {
  return host_and_port(*resolve(address));
}

Listener::Listener(const std::string& address) {
  const Addresses local = resolve(address);
  socket = FileDescriptor(::socket(local->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // SO_REUSEADDR lets a restart take the port at once. SO_REUSEPORT would let others listen on it too.
  const int yes = 1;
  if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      bind(socket.get(), local->ai_addr, local->ai_addrlen) != 0 || listen(socket.get(), SOMAXCONN) != 0 ||
      getsockname(socket.get(), local->ai_addr, &local->ai_addrlen) != 0) {
    throw Error(fmt::format("--http: cannot listen on {}: {}", address, errno_text()));
  }

  const HostAndPort taken = host_and_port(*local);
  url = taken.url();
  is_loopback = is_loopback_address(taken.host);
}

bool is_loopback_address(const std::string& host) {
  in_addr ipv4{};
  if (inet_pton(AF_INET, host.c_str(), &ipv4) == 1) {
    return ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host == "::1";
}

}  // namespace skysift::http
