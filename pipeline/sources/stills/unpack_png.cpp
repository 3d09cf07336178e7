#include "pipeline/sources/stills/unpack_png.h"

#include <libdeflate.h>

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <array>
#include <memory>

#include "pipeline/core/view.h"
#include "pipeline/media/images/png_chunks.h"

namespace skysift::png {
namespace {

constexpr std::size_t kMostUnpackedBytes = std::size_t{256} << 20;

/// Of the rows with their filters' numbers; 0 if that is not plain to see, or too many.
std::size_t unpacked_bytes(const Chunk& header) {
  constexpr std::array<std::size_t, 7> kChannelsByType{1, 0, 3, 1, 2, 0, 4};
  const std::span<const std::uint8_t> data = header.data;
  if (header.type != "IHDR" || data.size() != 13 || data[9] >= kChannelsByType.size() || data[12] != 0) {
    return 0;
  }
  const std::size_t row_bytes = 1 + divide_up(kChannelsByType[data[9]] * data[8] * AV_RB32(&data[0]), 8);
  const std::size_t rows = AV_RB32(&data[4]);
  return rows <= kMostUnpackedBytes / row_bytes ? rows * row_bytes : 0;
}

bool has_pixels(const Chunk& chunk) {
  return chunk.type == "IDAT";
}

/// A zlib stream of stored blocks; empty unless the chunks unpack to just so many bytes.
std::vector<std::uint8_t> store_plainly(std::span<const Chunk> chunks, std::size_t bytes) {
  std::vector<std::uint8_t> stream;
  for (const Chunk& chunk : chunks) {
    stream.insert(stream.end(), chunk.data.begin(), chunk.data.end());
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> unpacker(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> packer(
      libdeflate_alloc_compressor(0), libdeflate_free_compressor);
  const auto rows = std::make_unique_for_overwrite<std::uint8_t[]>(bytes);
  if (!unpacker || !packer ||
      libdeflate_zlib_decompress(unpacker.get(), stream.data(), stream.size(), rows.get(), bytes, nullptr) !=
          LIBDEFLATE_SUCCESS) {
    return {};
  }
  stream.clear();
  stream.resize(libdeflate_zlib_compress_bound(packer.get(), bytes));
  stream.resize(libdeflate_zlib_compress(packer.get(), rows.get(), bytes, stream.data(), stream.size()));
  return stream;
}

}  // namespace

std::vector<std::byte> without_compression(std::span<const std::uint8_t> file) {
  std::vector<Chunk> chunks = chunks_of(file);
  const auto first = std::ranges::find_if(chunks, has_pixels);
  const auto last = std::find_if_not(first, chunks.end(), has_pixels);
  const std::size_t bytes =
      first != last && chunks.back().type == "IEND" ? unpacked_bytes(chunks.front()) : 0;
  const std::vector<std::uint8_t> stream =
      bytes > 0 ? store_plainly({first, last}, bytes) : std::vector<std::uint8_t>();
  if (stream.empty()) {
    return {};
  }
  first->data = stream;
  chunks.erase(first + 1, last);
  return join_chunks(chunks);
}

}  // namespace skysift::png
