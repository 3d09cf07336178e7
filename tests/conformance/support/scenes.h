#pragma once

#include <vector>

#include "tests/conformance/reference/image.h"

// 8-bit pictures to test with. The same arguments give the same picture.

namespace skysift::conformance {

using reference::Image;

/// Every value drawn on its own.
Image noise(Size size, int channels, int seed = 0);

/// `count` pictures of noise, no two the same.
std::vector<Image> noise_frames(Size size, int channels, int count);

/// Gray ground with detail at every scale, and so with keypoints in every octave.
Image terrain(Size size, int seed = 0);

/// Black and white squares of side `square`.
Image checkerboard(Size size, int square);

/// `gray` with every distance from middle gray multiplied by `gain`.
Image faded(const Image& gray, double gain);

/// Sizes from 1x1 up that lie on both sides of the edges of vectors and of pointwise tiles.
std::vector<Size> awkward_sizes();

}  // namespace skysift::conformance
