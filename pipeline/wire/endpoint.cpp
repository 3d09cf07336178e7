#include "pipeline/wire/endpoint.h"

#include <fmt/format.h>
#include <sys/un.h>

#include <charconv>
#include <cstdint>
#include <string_view>

#include "pipeline/core/error.h"
#include "pipeline/text/looks_like_url.h"

namespace skysift {
namespace {

constexpr std::string_view kTcp = "tcp://";
constexpr std::string_view kIpc = "ipc://";
constexpr std::size_t kMaxIpcPathBytes = sizeof(sockaddr_un::sun_path) - 1;

[[noreturn]] void refuse(const std::string& text, std::string_view cause) {
  throw UsageError(fmt::format("endpoint \"{}\": {}", without_password(text), cause));
}

/// 0 if it is none. libzmq would wrap a number that is too large, and ignore letters after it.
std::uint16_t parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  return error == std::errc() && end == text.data() + text.size() ? port : 0;
}

}  // namespace

Endpoint::Endpoint(const std::string& text, Use use) : address(text) {
  if (text.starts_with(kIpc)) {
    ipc_path = text.substr(kIpc.size());
    if (ipc_path.empty() || ipc_path == "@" || ipc_path.starts_with('*') ||
        ipc_path.size() > kMaxIpcPathBytes) {
      refuse(text, fmt::format("expected a path of 1 to {} bytes", kMaxIpcPathBytes));
    }
    return;
  }

  const std::size_t colon = text.rfind(':');
  if (!text.starts_with(kTcp) || colon <= kTcp.size() || text.find('@') != std::string::npos) {
    refuse(text, "expected tcp://HOST:PORT or ipc://PATH");
  }
  host = text.substr(kTcp.size(), colon - kTcp.size());
  const std::string port_text = text.substr(colon + 1);
  port = parse_port(port_text);
  const bool takes_any_port = use == Use::kBind && (port_text == "*" || port_text == "0");
  if (port == 0 && !takes_any_port) {
    refuse(text, "expected a port in 1..65535");
  }
  if (use == Use::kConnect && host == "*") {
    refuse(text, "expected the publisher's host, such as 127.0.0.1");
  }
  if (host == "localhost") {  // So that both sides mean the same of its addresses.
    host = "127.0.0.1";
    address = fmt::format("{}{}:{}", kTcp, host, port_text);
  }
  is_ipv6 = host.starts_with('[') && host.ends_with(']');
  if (is_ipv6) {
    host = host.substr(1, host.size() - 2);
  }
}

}  // namespace skysift
