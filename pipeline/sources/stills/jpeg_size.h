#pragma once

#include <cstdint>
#include <span>

#include "pipeline/core/view.h"

namespace skysift {

/// The size in a JPEG's frame header; 0 x 0 if that cannot be found.
Size declared_jpeg_size(std::span<const std::uint8_t> file);

}  // namespace skysift
