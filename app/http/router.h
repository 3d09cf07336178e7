#pragma once

#include <httplib.h>

#include <string>

#include "app/http/connection.h"
#include "app/http/refusal.h"

namespace skysift::http {

/// cpp-httplib's parsing and routing, for requests that are in memory. Handlers may throw Refusal.
class Router final : public httplib::Server {
 public:
  /// `admit` sees each request before its body is waited for, and may throw Refusal.
  explicit Router(std::function<void(const httplib::Request&)> admit);

  /// `request` has a whole head. Thread-safe.
  Answer answer(const std::string& request, Ports ports);

 private:
  template <class Self>
  static void process(Self& self, httplib::Stream& stream, Ports ports);
};

inline constexpr const char* kPlainText = "text/plain; charset=utf-8";

}  // namespace skysift::http
