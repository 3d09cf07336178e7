#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace skysift {

/// A public or secret CURVE key. No error quotes one, since the two kinds look alike.
class CurveKey {
 public:
  /// `text` is 40 characters of Z85, with any white space around. Throws UsageError that names `origin`.
  CurveKey(std::string_view text, std::string_view origin);

  static CurveKey make_secret();
  /// Nothing unless there are 32 bytes.
  static std::optional<CurveKey> from_bytes(std::span<const std::uint8_t> bytes);

  /// The other half of the pair, if this is the secret one.
  [[nodiscard]] CurveKey public_key() const;
  [[nodiscard]] const std::string& text() const { return text_; }

  bool operator==(const CurveKey&) const = default;

 private:
  std::string text_;
};

// These throw UsageError unless there is at least one key, and nothing else.

/// Keys with white space or commas between them.
std::vector<CurveKey> parse_keys(std::string_view text, std::string_view origin);
std::vector<CurveKey> read_keys(const std::string& path);
/// Warns if every user may read the file.
CurveKey read_secret_key(const std::string& path);

}  // namespace skysift
