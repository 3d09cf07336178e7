#pragma once

#include <vector>

#include "tests/conformance/reference/scale_space.h"

namespace skysift::reference {

/// The options of the `sift` stage that decide what is a keypoint, with its defaults.
struct SiftOptions {
  bool upscale = false;
  double contrast = 0.0005;
  double edge = 10;
};

/// A keypoint without a direction. Lengths are in pixels of the input.
struct Peak {
  double x = 0;
  double y = 0;
  double scale = 0;
  double response = 0;

  int octave = 0;
  int layer = 0;
  double pixel_size = 1;  ///< Of its octave.

  double slack = 0;       ///< How far rounding to float can move its fit, in samples and layers.
  bool marginal = false;  ///< Whether rounding to float can decide if it is a keypoint at all.
};

/// The Gaussian layers of SIFT. There are none if the picture is too small.
ScaleSpace sift_octaves(const Image& gray, bool upscale);

/// Every keypoint of those layers, and every near miss as a marginal one.
std::vector<Peak> find_peaks(const ScaleSpace& octaves, const SiftOptions& options);

}  // namespace skysift::reference
