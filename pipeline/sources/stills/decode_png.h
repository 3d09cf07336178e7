#pragma once

#include <cstdint>
#include <span>

#include "pipeline/media/libav.h"

namespace skysift::png {

/// The picture that FFmpeg would give, in less than half the time: libdeflate is several times faster than
/// zlib. Null leaves the file to FFmpeg, if it is interlaced, huge, faulty, or of fewer than 8 bits.
/// Throws Error.
av::Owned<AVFrame> decode(std::span<const std::uint8_t> file);

}  // namespace skysift::png
