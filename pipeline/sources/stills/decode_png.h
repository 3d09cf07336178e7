#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/media/images/png_chunks.h"
#include "pipeline/media/libav.h"

namespace skysift::png {

/// Gives the pictures that FFmpeg would, in half the time: libdeflate is several times faster than zlib.
/// Keeps its memory for the next file.
class Decoder {
 public:
  /// The result is valid until the next call. Null leaves the file to FFmpeg, if it is interlaced, huge,
  /// faulty, or of fewer than 8 bits. Throws Error if a row names an unknown filter.
  const AVFrame* decode(std::span<const std::uint8_t> file);

 private:
  bool unpack(std::span<const Chunk> chunks, std::size_t bytes);

  std::vector<std::uint8_t> packed_;
  std::unique_ptr<std::uint8_t[]> rows_;  ///< Left unset, so that a false size in a header takes no memory.
  std::size_t room_for_rows_ = 0;
  av::Owned<AVFrame> frame_;
};

}  // namespace skysift::png
