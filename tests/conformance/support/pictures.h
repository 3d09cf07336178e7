#pragma once

#include <vector>

#include "tests/conformance/reference/color.h"
#include "tests/conformance/support/run.h"

// Decoded pictures to test with.

namespace skysift::conformance {

using reference::Picture;

/// Every sample drawn on its own, from all that its depth can hold.
Picture noise_picture(const PictureFormat& format, int seed);

/// The picture as a decoder leaves it in memory.
Bytes bytes_of(const Picture& picture);

/// Each layout with each of its depths, chroma shifts and ranges. They are upright, and BT.601.
std::vector<PictureFormat> storage_formats(Size stored);

std::vector<Orientation> all_orientations();

}  // namespace skysift::conformance
