#pragma once

#include <cstddef>
#include <cstdint>

#include "pipeline/core/view.h"

namespace skysift::png {

/// Each row of `rows` is a filter's number, and then the differences from that filter's predictions. Writes
/// the pixels, of 1 to 8 bytes, in rows `pitch` apart. Throws Error if there is no such filter.
void unfilter(const std::uint8_t* rows, Size size, int pixel_bytes, std::uint8_t* out, std::size_t pitch);

}  // namespace skysift::png
