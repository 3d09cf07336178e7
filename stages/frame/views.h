#pragma once

#include <cstdint>

#include "stages/frame/levels.h"
#include "stages/frame/pictures.h"

namespace skysift {

/// Writes one plane of a YUV picture upright into one half of another, with a 16-bit sample for every pixel.
struct ViewToSamples {
  Pictures in;
  UprightPlane plane;
  View<std::uint16_t> out;
  Rescaling rescale;

  HOST_DEVICE std::uint16_t operator()(int x, int y, int frame) const {
    const int wide = in.wide_sample(plane.index_under(x, y), frame);
    return static_cast<std::uint16_t>(clamp_to(rescale(wide), 0, 65535));
  }
};

}  // namespace skysift
