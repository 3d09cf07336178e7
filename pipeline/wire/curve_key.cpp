#include "pipeline/wire/curve_key.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <zmq.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "pipeline/core/error.h"
#include "pipeline/storage/input_file.h"
#include "pipeline/text/describe.h"

namespace skysift {
namespace {

constexpr std::size_t kKeyBytes = 32;
constexpr std::size_t kKeyCharacters = 40;
constexpr std::size_t kMaxFileBytes = 1 << 20;
constexpr std::string_view kSeparators = " \t\r\n,";

using KeyText = std::array<char, kKeyCharacters + 1>;

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (std::size_t start = 0; (start = text.find_first_not_of(kSeparators, start)) != std::string::npos;) {
    words.emplace_back(text.substr(start, text.find_first_of(kSeparators, start) - start));
    start += words.back().size();
  }
  return words;
}

bool is_key(const std::string& text) {
  const auto is_visible = [](char character) { return character > ' ' && character <= '~'; };
  std::array<std::uint8_t, kKeyBytes> bytes{};
  return text.size() == kKeyCharacters && std::ranges::all_of(text, is_visible) &&
         zmq_z85_decode(bytes.data(), text.c_str()) != nullptr;
}

/// Whether `path` is a key, perhaps behind a graph's folder. A key may hold slashes itself.
bool names_a_key(const std::string& path) {
  const std::size_t start = path.size() - std::min(path.size(), kKeyCharacters);
  return (start == 0 || path[start - 1] == '/') && is_key(path.substr(start));
}

void check_support(int result) {
  if (result != 0) {
    throw Error("this libzmq was built without CURVE");
  }
}

std::string read_key_file(const std::string& path) {
  try {
    InputFile file(path);
    const std::string_view text = file.peek(kMaxFileBytes + 1);
    if (text.size() > kMaxFileBytes) {
      throw Error("it is larger than 1 MiB");
    }
    return std::string(without_byte_order_mark(text));
  } catch (const Error& error) {
    const std::string shown = names_a_key(path) ? "(its name looks like a key itself)" : path;
    throw UsageError(fmt::format("cannot read the key file {}: {}", shown, error.what()));
  }
}

}  // namespace

CurveKey::CurveKey(std::string_view text, std::string_view origin) {
  const std::vector<std::string> words = words_of(text);
  if (words.size() != 1 || !is_key(words.front())) {
    throw UsageError(fmt::format("{}: expected a key of {} characters, as `skysift keygen` makes", origin,
                                 kKeyCharacters));
  }
  text_ = words.front();
}

CurveKey CurveKey::make_secret() {
  KeyText public_text{};
  KeyText secret_text{};
  check_support(zmq_curve_keypair(public_text.data(), secret_text.data()));
  return {secret_text.data(), "libzmq"};
}

std::optional<CurveKey> CurveKey::from_bytes(std::span<const std::uint8_t> bytes) {
  if (bytes.size() != kKeyBytes) {
    return std::nullopt;
  }
  KeyText text{};
  return CurveKey(zmq_z85_encode(text.data(), bytes.data(), bytes.size()), "libzmq");
}

CurveKey CurveKey::public_key() const {
  KeyText text{};
  check_support(zmq_curve_public(text.data(), text_.c_str()));
  return {text.data(), "libzmq"};
}

std::vector<CurveKey> parse_keys(std::string_view text, std::string_view origin) {
  std::vector<CurveKey> keys;
  for (const std::string& word : words_of(text)) {
    keys.emplace_back(word, fmt::format("{}, key {}", origin, keys.size() + 1));
  }
  if (keys.empty()) {
    throw UsageError(fmt::format("{}: expected at least one key", origin));
  }
  return keys;
}

std::vector<CurveKey> read_keys(const std::string& path) {
  return parse_keys(read_key_file(path), path);
}

CurveKey read_secret_key(const std::string& path) {
  namespace fs = std::filesystem;
  CurveKey key(read_key_file(path), path);
  std::error_code ignored;
  if ((fs::status(path, ignored).permissions() & fs::perms::others_read) != fs::perms::none) {
    spdlog::warn("every user of this machine may read the secret key in {}", path);
  }
  return key;
}

}  // namespace skysift
