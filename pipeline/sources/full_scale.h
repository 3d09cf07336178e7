#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "pipeline/core/picture.h"

// In full range, white is a sample with all its bits set: 65535, which is 255 times 257. The stages drop
// bits, as is right in limited range, and so take 255 times 256 for white.

namespace skysift {

/// Brings the deep, full-range samples of a gray or planar picture in the host's memory to the stages' scale.
/// Other pictures stay as they are.
void scale_to_stage_levels(const PictureFormat& format, std::byte* pixels);

/// The nearest 8-bit level of each 16-bit one.
void round_to_bytes(std::span<const std::uint16_t> samples, std::uint8_t* out);

}  // namespace skysift
