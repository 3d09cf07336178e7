#include "pipeline/wire/header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>
#include <map>
#include <msgpack.hpp>
#include <nlohmann/json.hpp>

#include "pipeline/core/error.h"
#include "pipeline/wire/format.h"

namespace skysift {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMaxItems = 4096;
constexpr std::size_t kMaxDepth = 16;

[[noreturn]] void refuse_key(std::string_view key) {
  throw Error(fmt::format("the header has no valid \"{}\"", key));
}

const Json& field(const Json& map, const char* key, Json::value_t type) {
  const auto found = map.find(key);
  if (found == map.end() || found->type() != type) {
    refuse_key(key);
  }
  return *found;
}

std::string text_field(const Json& map, const char* key) {
  return field(map, key, Json::value_t::string).get<std::string>();
}

std::int64_t count_field(const Json& map, const char* key) {
  const auto count = field(map, key, Json::value_t::number_unsigned).get<std::uint64_t>();
  if (count >= std::numeric_limits<std::int64_t>::max()) {
    refuse_key(key);
  }
  return static_cast<std::int64_t>(count);
}

void check_version(const Json& header) {
  const std::int64_t version = count_field(header, "version");
  if (version > kWireVersion) {
    throw Error(fmt::format("the format is version {}, and this skysift reads version {}; use a newer one",
                            version, kWireVersion));
  }
  if (version != kWireVersion) {
    refuse_key("version");
  }
}

Status status_of(const Json& header) {
  const std::string word = text_field(header, "status");
  for (const Status status : {Status::kComplete, Status::kDamaged, Status::kStopped}) {
    if (word == to_string(status)) {
      return status;
    }
  }
  refuse_key("status");
}

std::uint64_t bytes_of(const Json& array) {
  static const std::map<std::string, std::uint64_t> kElementBytes{
      {"uint8", 1}, {"uint16", 2}, {"uint32", 4},  {"uint64", 8},  {"int8", 1},   {"int16", 2},
      {"int32", 4}, {"int64", 8},  {"float16", 2}, {"float32", 4}, {"float64", 8}};
  const auto element = kElementBytes.find(text_field(array, "dtype"));
  if (element == kElementBytes.end()) {
    refuse_key("dtype");
  }
  std::uint64_t bytes = element->second;
  for (const Json& length : field(array, "shape", Json::value_t::array)) {
    if (!length.is_number_unsigned() || __builtin_mul_overflow(bytes, length.get<std::uint64_t>(), &bytes)) {
      refuse_key("shape");
    }
  }
  return bytes;
}

Json parse_map(std::string_view bytes) {
  // This comes first because the JSON parser limits neither depth nor size.
  if (bytes.size() <= kMaxHeaderBytes && header_length(bytes) == bytes.size()) {
    Json map = Json::from_msgpack(bytes.begin(), bytes.end(), /*strict=*/true, /*allow_exceptions=*/false);
    if (map.is_object()) {
      return map;
    }
  }
  throw Error("the header is not a MessagePack map");
}

}  // namespace

std::optional<std::size_t> header_length(std::string_view bytes) {
  const msgpack::unpack_limit limit(kMaxItems, kMaxItems, kMaxHeaderBytes, kMaxHeaderBytes, 0, kMaxDepth);
  try {
    std::size_t length = 0;
    msgpack::unpack(bytes.data(), bytes.size(), length, nullptr, nullptr, limit);
    return length;
  } catch (const msgpack::insufficient_bytes&) {
    return std::nullopt;
  } catch (const msgpack::unpack_error&) {
    throw Error("the header is not a MessagePack map");
  }
}

WireHeader decode_header(std::string_view bytes) {
  const Json map = parse_map(bytes);
  check_version(map);

  WireHeader header;
  const std::string event = text_field(map, "event");
  if (event == "end") {
    header.end = WireHeader::End{status_of(map), count_field(map, "frames")};
  } else if (event != "frame") {
    refuse_key("event");
  }
  header.topic = topic_of(text_field(map, "stage"), text_field(map, "source"));
  header.sequence = count_field(map, "sequence");
  header.is_live = map.contains("live") && field(map, "live", Json::value_t::boolean).get<bool>();
  for (const Json& array : field(map, "arrays", Json::value_t::array)) {
    header.array_bytes.push_back(bytes_of(array));
  }
  header.json = map.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
  return header;
}

void check_array_sizes(const WireHeader& header, const std::vector<std::uint64_t>& sizes) {
  if (sizes != header.array_bytes) {
    throw Error(fmt::format("the arrays have {} bytes, but the header says {}", sizes, header.array_bytes));
  }
}

}  // namespace skysift
