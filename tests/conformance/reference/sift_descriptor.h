#pragma once

#include <array>
#include <vector>

#include "tests/conformance/reference/sift_detector.h"

// Orientations and descriptors as in Lowe (2004), from every pixel of the peak's own Gaussian layer.
// Angles are in radians, and turn from +x towards +y.

namespace skysift::reference {

using Descriptor = std::array<double, 128>;

/// The directions at which the histogram of gradients has a top of at least `share` of the highest one.
/// The highest comes first.
std::vector<double> directions_of(const ScaleSpace& octaves, const Peak& peak, double share);

/// RootSIFT of length 512, in the order of OpenCV and COLMAP.
Descriptor descriptor_of(const ScaleSpace& octaves, const Peak& peak, double angle);

}  // namespace skysift::reference
