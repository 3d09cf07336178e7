#include "pipeline/sources/stills/exif_chunk.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <string_view>

#include "pipeline/media/images/png_chunks.h"
#include "pipeline/sources/jpeg/segments.h"

namespace skysift {
namespace {

using namespace std::string_view_literals;
using Bytes = std::span<const std::uint8_t>;

constexpr std::size_t kFieldBytes = 4;
constexpr std::size_t kHeadBytes = 2 * kFieldBytes;     // A chunk's type and its length.
constexpr std::string_view kJpegPrefix = "Exif\0\0"sv;  // Some programs copy it to other formats.

Bytes after(Bytes bytes, std::size_t count) {
  return bytes.subspan(std::min(count, bytes.size()));
}

bool starts_with(Bytes bytes, std::string_view text) {
  return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()).starts_with(text);
}

Bytes without_prefix(Bytes data) {
  return starts_with(data, kJpegPrefix) ? after(data, kJpegPrefix.size()) : data;
}

}  // namespace

Bytes exif_in_jpeg(Bytes file) {
  for (const jpeg::Segment& segment : jpeg::segments_of(file)) {
    if (segment.marker == jpeg::kExif && segment.starts_with(kJpegPrefix)) {
      return after(segment.data, kJpegPrefix.size());
    }
  }
  return {};
}

Bytes exif_in_png(Bytes file) {
  for (const png::Chunk& chunk : png::chunks_of(file)) {
    if (chunk.type == "eXIf") {
      return without_prefix(chunk.data);
    }
  }
  return {};
}

Bytes exif_in_webp(Bytes file) {
  for (Bytes chunk = after(file, kHeadBytes + kFieldBytes); chunk.size() >= kHeadBytes;) {
    const std::size_t length = AV_RL32(chunk.data() + kFieldBytes);
    if (starts_with(chunk, "EXIF")) {
      return without_prefix(chunk.subspan(kHeadBytes, std::min(length, chunk.size() - kHeadBytes)));
    }
    chunk = after(chunk, kHeadBytes + length + length % 2);  // Chunks start at even offsets.
  }
  return {};
}

}  // namespace skysift
