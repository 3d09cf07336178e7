#pragma once

#include <vector>

#include "tests/conformance/reference/image.h"

namespace skysift::reference {

/// The options of the `octaves` stage, with its defaults.
struct ScaleSpaceOptions {
  double sigma = 1.6;
  int intervals = 2;
  int octaves = 3;
  double epsilon = 0.01;
  bool compensate = true;
  double input_sigma = 0.5;
};

using Octave = std::vector<Image>;
using ScaleSpace = std::vector<Octave>;

/// `gray` runs from 0 to 255, and the layers from 0 to 1. Each layer is blurred from its octave's base.
ScaleSpace gaussian_octaves(const Image& gray, const ScaleSpaceOptions& options);

/// Each layer subtracted from the next. With `rectify`, negative values become 0.
ScaleSpace differences(const ScaleSpace& octaves, bool rectify = false);

}  // namespace skysift::reference
