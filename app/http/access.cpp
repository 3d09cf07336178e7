#include "app/http/access.h"

#include <fmt/format.h>
#include <httplib.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "app/http/listener.h"
#include "app/http/local_client.h"
#include "app/http/refusal.h"
#include "pipeline/text/describe.h"
#include "pipeline/text/wording.h"

namespace skysift::http {
namespace {

constexpr const char* kTokenVariable = "SKYSIFT_HTTP_TOKEN";
constexpr std::size_t kMaxTokenLength = 1024;
constexpr std::size_t kSafeTokenLength = 16;

std::string read_start_of(const std::string& path) {
  std::ifstream file(path);
  std::string text(2 * kMaxTokenLength, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) {
    refuse(path, "cannot read the token: " + errno_text());
  }
  text.resize(file.gcount());
  return std::string(without_byte_order_mark(text));
}

/// The time that this takes depends on the length of `offered` alone.
bool is_same_secret(std::string_view offered, std::string_view secret) {
  volatile std::size_t difference = offered.size() ^ secret.size();
  for (std::size_t index = 0; index < offered.size(); ++index) {
    difference = difference | static_cast<unsigned char>(offered[index] ^ secret[index % secret.size()]);
  }
  return difference == 0;
}

/// A web page can point a name of its own at this host, but its requests then carry that name.
bool is_addressed_to_loopback(const httplib::Request& request) {
  const std::string host = to_lower(request.get_header_value("Host"));
  const std::string name =
      host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  return name == "localhost" || is_loopback_address(name);
}

bool is_from_another_page(const httplib::Request& request) {
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  return site == "cross-site" || site == "same-site";
}

bool has_passed_a_proxy(const httplib::Request& request) {
  constexpr std::array kMarks{"Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"};
  return std::ranges::any_of(kMarks, [&](const char* name) { return request.has_header(name); });
}

}  // namespace

std::string load_token(const std::optional<std::string>& file, bool on_loopback) {
  const char* variable = std::getenv(kTokenVariable);
  if (!file && (variable == nullptr || *variable == '\0')) {
    return "";
  }
  std::string token(trim(file ? read_start_of(*file) : variable));
  // Some versions of cpp-httplib percent-decode headers, so a token with a % might never match.
  const auto is_allowed = [](char letter) { return letter > ' ' && letter <= '~' && letter != '%'; };
  if (token.empty() || token.size() > kMaxTokenLength || !std::ranges::all_of(token, is_allowed)) {
    refuse(file.value_or(kTokenVariable),
           fmt::format("a token is 1 to {} ASCII characters, with no space and no %", kMaxTokenLength));
  }
  if (token.size() < kSafeTokenLength && !on_loopback) {
    refuse(file.value_or(kTokenVariable),
           fmt::format("the token could be guessed from other hosts; use {} random characters or more",
                       kSafeTokenLength));
  }
  if (token.size() < kSafeTokenLength) {
    spdlog::warn("the HTTP token could be guessed; use {} random characters or more", kSafeTokenLength);
  }
  return token;
}

bool Access::has_token(const httplib::Request& request) const {
  constexpr std::string_view kScheme = "bearer ";
  const std::string header = request.get_header_value("Authorization");
  if (token_.empty() || !to_lower(header).starts_with(kScheme)) {
    return false;
  }
  if (!is_same_secret(trim(std::string_view(header).substr(kScheme.size())), token_)) {
    throw Refusal(Status::kUnauthorized, "the token is wrong");
  }
  return true;
}

bool Access::may_read(const httplib::Request& request) const {
  return has_token(request) ||
         (on_loopback_ && is_addressed_to_loopback(request) && !is_from_another_page(request) &&
          !has_passed_a_proxy(request) && is_own_users({request.remote_port, request.local_port}));
}

void Access::require_reader(const httplib::Request& request) const {
  if (!may_read(request)) {
    require_token(request, on_loopback_ ? "looking as another user, under another name than localhost, "
                                          "through a proxy or from another page"
                                        : "looking at a server that is not on loopback");
  }
}

void Access::require_token(const httplib::Request& request, const std::string& purpose) const {
  if (token_.empty()) {
    throw Refusal(Status::kForbidden,
                  fmt::format("{} needs a token, and none is set; start skysift with {} or --http-token-file",
                              purpose, kTokenVariable));
  }
  if (!has_token(request)) {
    throw Refusal(Status::kUnauthorized, purpose + " needs the header Authorization: Bearer TOKEN");
  }
}

}  // namespace skysift::http
