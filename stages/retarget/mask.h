#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/core/view.h"

namespace skysift::retarget {

struct Mask {
  Size size;
  std::vector<std::uint8_t> pixels;  ///< 255 where the picture is protected, and 0 elsewhere.
};

/// The bright part of a still, turned upright. A process reads each file once.
/// Throws Error, with the file's name, if it marks nothing.
Mask read_mask(const std::string& path);

/// Throws Error unless a mask of this size can be scaled evenly to cover the image.
void check_mask_fits(std::string_view name, Size mask, Size image);

}  // namespace skysift::retarget
