#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/conformance/reference/image.h"

namespace skysift::reference {

/// The codes of an image of whole numbers, row by row.
std::vector<std::uint64_t> census(const Image& image, const std::string& variant);

/// The stage's options, with their defaults.
struct StereoOptions {
  int disparities = 128;
  int min_disparity = 0;
  int paths = 8;
  int p1 = 16;
  int p2 = 63;
  double uniqueness = 0.05;
  bool cross_check = true;
  int speckle = 100;
  int fill = 8;
  bool check_views = true;
};

/// The left view's disparities, NaN where there is none. The views' pixels have 8 or 16 `bits`.
Image stereo(const Image& left, const Image& right, int bits, const StereoOptions& options);

}  // namespace skysift::reference
