#include "pipeline/sinks/record/reopen_recording.h"

#include <algorithm>
#include <fstream>
#include <string>

#include "pipeline/wire/encode.h"

namespace skysift {
namespace {

std::string recorded_ending(const SourceEnd& end) {
  std::string bytes;
  for (const WireMessage& message : encode_end(end)) {
    const RecordPieces record(message);
    for (const std::span<const std::byte> piece : record.pieces()) {
      bytes.append(reinterpret_cast<const char*>(piece.data()), piece.size());
    }
  }
  return bytes;
}

}  // namespace

void reopen_recording(AtomicFile& file, const SourceEnd& earlier) {
  constexpr std::streamoff kChunkBytes = 1 << 20;
  const std::string ending = recorded_ending(earlier);
  std::ifstream old(file.path(), std::ios::binary | std::ios::ate);
  std::string chunk;
  const auto read = [&](std::streamoff bytes) {
    chunk.resize(bytes);
    return static_cast<bool>(old.read(chunk.data(), bytes));
  };
  std::streamoff left = old.tellg() - std::streampos(std::ssize(ending));
  old.seekg(0);
  for (; left > 0 && read(std::min(left, kChunkBytes)); left -= std::ssize(chunk)) {
    const std::span bytes = std::as_bytes(std::span(chunk));
    file.append({&bytes, 1});
  }
  if (left != 0 || !read(std::ssize(ending)) || chunk != ending) {
    fail_to_write(file.path(),
                  "it is not as it was left, so nothing is added to it; the next run makes it anew");
  }
}

}  // namespace skysift
