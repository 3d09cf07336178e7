#pragma once

#include <optional>
#include <string>

namespace httplib {
struct Request;
}

namespace skysift::http {

/// The token in `file`, or else in SKYSIFT_HTTP_TOKEN; empty if there is none. Throws UsageError, also
/// for a short one that other hosts could try to guess.
std::string load_token(const std::optional<std::string>& file, bool on_loopback);

/// Who may see the sources and their pictures, and who may change them.
class Access {
 public:
  Access(std::string token, bool on_loopback) : token_(std::move(token)), on_loopback_(on_loopback) {}

  [[nodiscard]] bool is_keyless() const { return token_.empty(); }

  /// Throws Refusal if the request has a token that is wrong.
  [[nodiscard]] bool may_read(const httplib::Request& request) const;
  /// These also throw if it needs one and has none.
  void require_reader(const httplib::Request& request) const;
  void require_token(const httplib::Request& request, const std::string& purpose) const;

 private:
  [[nodiscard]] bool has_token(const httplib::Request& request) const;

  std::string token_;
  bool on_loopback_;
};

}  // namespace skysift::http
