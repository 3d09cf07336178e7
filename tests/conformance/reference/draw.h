#pragma once

#include <vector>

#include "tests/conformance/reference/image.h"

namespace skysift::reference {

/// In the pixels of the image that it is drawn on.
struct Circle {
  double x, y, radius, angle;
};

/// `ground` in colour, with each circle and its radius at `angle` in yellow, edged with dark. Not rounded.
Image drawn(const Image& ground, const std::vector<Circle>& circles, double line_width);

}  // namespace skysift::reference
