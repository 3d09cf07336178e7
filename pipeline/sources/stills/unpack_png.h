#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace skysift::png {

/// The same picture as a PNG without compression. FFmpeg spends most of its time on a PNG in zlib, and
/// libdeflate is several times faster. Empty if the file is interlaced, huge or faulty.
std::vector<std::byte> without_compression(std::span<const std::uint8_t> file);

}  // namespace skysift::png
