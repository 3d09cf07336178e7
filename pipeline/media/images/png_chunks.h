#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace skysift::png {

inline constexpr std::string_view kSignature = "\x89PNG\r\n\x1A\n";
/// A chunk's length, type and checksum.
inline constexpr std::size_t kChunkOverhead = 12;

struct Chunk {
  std::string_view type;
  std::span<const std::uint8_t> data;
};

/// Up to the last whole one. Their checksums are not looked at.
std::vector<Chunk> chunks_of(std::span<const std::uint8_t> file);

/// A file of these chunks.
std::vector<std::byte> join_chunks(std::span<const Chunk> chunks);

}  // namespace skysift::png
