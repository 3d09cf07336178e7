#include "pipeline/media/images/png_chunks.h"

#include <libdeflate.h>

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>

namespace skysift::png {

std::vector<Chunk> chunks_of(std::span<const std::uint8_t> file) {
  std::vector<Chunk> chunks;
  auto rest = file.subspan(std::min(file.size(), kSignature.size()));
  while (rest.size() >= kChunkOverhead && AV_RB32(rest.data()) <= rest.size() - kChunkOverhead) {
    const Chunk& chunk = chunks.emplace_back(
        Chunk{{reinterpret_cast<const char*>(&rest[4]), 4}, rest.subspan(8, AV_RB32(rest.data()))});
    rest = rest.subspan(chunk.type == "IEND" ? rest.size() : kChunkOverhead + chunk.data.size());
  }
  return chunks;
}

std::vector<std::byte> join_chunks(std::span<const Chunk> chunks) {
  std::size_t bytes = kSignature.size();
  for (const Chunk& chunk : chunks) {
    bytes += kChunkOverhead + chunk.data.size();
  }
  std::vector<std::byte> file(bytes);
  auto* out = std::ranges::copy(kSignature, reinterpret_cast<std::uint8_t*>(file.data())).out;
  for (const auto& [type, data] : chunks) {
    AV_WB32(out, data.size());
    std::uint8_t* const checked = out + 4;
    out = std::ranges::copy(data, std::ranges::copy(type, checked).out).out;
    const std::uint32_t checksum = libdeflate_crc32(0, checked, out - checked);
    AV_WB32(out, checksum);
    out += 4;
  }
  return file;
}

}  // namespace skysift::png
