#pragma once

#include <vector>

#include "pipeline/core/provenance.h"
#include "pipeline/media/images/encode_image.h"

namespace skysift {

/// Whether such values would look dull if they were taken for sRGB: HLG, PQ, or BT.2020's primaries.
bool is_beyond_srgb(const ColorTags& color);

/// The pixels of such an image in sRGB. Half of HDR's reference white and all below keep their brightness,
/// and what is brighter is squeezed into the rest. Samples have one byte.
std::vector<std::byte> tone_map(const PixelRows& image, const ColorTags& color);

}  // namespace skysift
