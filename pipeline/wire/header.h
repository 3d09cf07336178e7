#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/core/message.h"

namespace skysift {

/// Readers refuse longer topics and headers, which bounds their memory whatever they are given.
inline constexpr std::size_t kMaxHeaderBytes = 1 << 20;

/// What readers need to know of a message's header.
struct WireHeader {
  struct End {
    Status status = Status::kComplete;
    std::int64_t frames = 0;
  };

  std::string topic;
  std::int64_t sequence = 0;
  std::optional<End> end;                  ///< Set in a topic's last message.
  std::vector<std::uint64_t> array_bytes;  ///< The size of each array that follows.
  std::string json;                        ///< All of the header, as one line.
  bool is_live = false;                    ///< The source is a camera.
};

/// The length of the header that `bytes` begins with, or nothing if it goes on past them.
/// Throws Error, with the cause alone, if they cannot begin a header.
std::optional<std::size_t> header_length(std::string_view bytes);

/// Throws Error, with the cause alone, if `bytes` is not exactly one header of a known version.
WireHeader decode_header(std::string_view bytes);

/// Throws Error, with the cause alone, unless `sizes` are those that the header announces.
void check_array_sizes(const WireHeader& header, const std::vector<std::uint64_t>& sizes);

}  // namespace skysift
