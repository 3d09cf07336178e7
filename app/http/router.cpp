#include "app/http/router.h"

#include <fmt/format.h>

#include <charconv>

#include "app/http/limits.h"
#include "pipeline/text/describe.h"
#include "pipeline/text/wording.h"

namespace skysift::http {
namespace {

/// Nothing is marked `override`, since the library's versions differ in which of these they declare.
// NOLINTBEGIN(modernize-use-override)
class MemoryStream final : public httplib::Stream {
 public:
  explicit MemoryStream(std::string_view request) : unread_(request) {}

  ssize_t read(char* to, std::size_t size) {
    ran_dry_ |= unread_.empty();
    const std::size_t count = unread_.copy(to, size);
    unread_.remove_prefix(count);
    return count > 0 ? static_cast<ssize_t>(count) : -1;
  }
  ssize_t write(const char* from, std::size_t size) {
    response_.append(from, size);
    return static_cast<ssize_t>(size);
  }
  [[nodiscard]] bool is_readable() const { return true; }
  [[nodiscard]] bool is_writable() const { return true; }
  [[nodiscard]] bool wait_readable() const { return true; }
  [[nodiscard]] bool wait_writable() const { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const {}
  [[nodiscard]] socket_t socket() const { return INVALID_SOCKET; }
  [[nodiscard]] time_t duration() const { return 0; }

  Answer take_answer() { return ran_dry_ ? Answer() : std::move(response_); }

 private:
  std::string_view unread_;
  std::string response_;
  bool ran_dry_ = false;
};
// NOLINTEND(modernize-use-override)

/// The library would parse ranges with a recursive regex and copy the answer once for each, and would
/// compress with Brotli's slowest setting. A server is free to ignore both headers.
std::string without_costly_headers(std::string_view request) {
  std::string kept;
  while (!request.empty() && !request.starts_with("\r\n")) {
    const std::string_view line = request.substr(0, std::min(request.find('\n'), request.size() - 1) + 1);
    const std::string name = to_lower(trim(line.substr(0, line.find(':'))));
    if (name != "range" && name != "accept-encoding") {
      kept += line;
    }
    request.remove_prefix(line.size());
  }
  return kept.append(request);
}

void check_form(const httplib::Request& request) {
  if (request.path.size() > kMaxPathBytes) {
    throw Refusal(Status::kUriTooLong, fmt::format("a path may have {} bytes", kMaxPathBytes));
  }
  const std::string& method = request.method;
  if (method != "GET" && method != "HEAD" && method != "POST" && method != "DELETE") {
    throw Refusal(Status::kMethodNotAllowed, "the methods are GET, HEAD, POST and DELETE");
  }
  // The library's own limit holds neither for a body in chunks nor for what a compressed one unpacks to.
  if (request.has_header("Content-Encoding")) {
    throw Refusal(Status::kUnsupportedMediaType, "a body must not be compressed");
  }
  if (request.has_header("Transfer-Encoding") ||
      (method == "POST" && !request.has_header("Content-Length"))) {
    throw Refusal(Status::kLengthRequired, "a body needs a Content-Length, and must not come in chunks");
  }
  if (request.has_header("Content-Length")) {
    const std::string length = request.get_header_value("Content-Length");
    std::size_t bytes = 0;
    if (std::from_chars(length.data(), length.data() + length.size(), bytes).ec != std::errc() ||
        bytes > kMaxBodyBytes) {
      throw Refusal(Status::kPayloadTooLarge, fmt::format("a body may have {} bytes", kMaxBodyBytes));
    }
  }
}

void explain(const httplib::Request& /*request*/, httplib::Response& response, std::exception_ptr failure) {
  const auto set = [&](Status status, const char* cause) {
    response.status = static_cast<int>(status);
    response.set_content(escape_invalid_utf8(cause) + '\n', kPlainText);
    if (status == Status::kUnauthorized) {
      response.set_header("WWW-Authenticate", "Bearer");
    }
  };
  try {
    std::rethrow_exception(std::move(failure));
  } catch (const Refusal& refusal) {
    set(refusal.status, refusal.what());
  } catch (const std::exception& error) {
    set(Status::kInternalError, error.what());
  }
}

}  // namespace

Router::Router(std::function<void(const httplib::Request&)> admit) {
  set_default_headers({
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
       "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
      {"X-Content-Type-Options", "nosniff"},
      {"X-Frame-Options", "DENY"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "no-referrer"},
      {"Cache-Control", "no-store"},
  });
  set_exception_handler(explain);
  set_pre_routing_handler([admit = std::move(admit)](const httplib::Request& request, httplib::Response&) {
    check_form(request);
    admit(request);
    return HandlerResponse::Unhandled;
  });
}

/// A template, so that only the call which this version of the library has is compiled.
template <class Self>
void Router::process(Self& self, httplib::Stream& stream, Ports ports) {
  const auto set_up = [ports](httplib::Request& request) {
    request.remote_port = ports.client;
    request.local_port = ports.server;
  };
  bool closed = false;
  if constexpr (requires { self.process_request(stream, true, closed, nullptr); }) {
    self.process_request(stream, /*close_connection=*/true, closed, set_up);
  } else {
    self.process_request(stream, "", 0, "", 0, /*close_connection=*/true, closed, set_up);
  }
}

Answer Router::answer(const std::string& request, Ports ports) {
  const std::string screened = without_costly_headers(request);
  MemoryStream stream(screened);
  process(*this, stream, ports);
  return stream.take_answer();
}

}  // namespace skysift::http
