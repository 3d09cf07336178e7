#pragma once

#include <cstdint>

#include "pipeline/core/yuv_planes.h"
#include "stages/frame/read_plane.h"

// From the planes of a decoded picture to those of an encoder, without going through RGB.

namespace skysift {

/// The part of a plane that ReadPlane cannot make. A sample is the mean over the pixels that it covers, with
/// the edges repeated.
template <class Sample>
struct PlaneMean {
  Pictures in;
  UprightPlane plane;
  View<Sample> out;
  int left, top;         ///< Where `out` begins in the whole plane.
  int shift_x, shift_y;  ///< Of `out`, each 0 or 1.
  Size upright;
  Rescaling rescale;

  [[nodiscard]] HOST_DEVICE int sample_at(int x, int y, int frame) const {
    return in.wide_sample(
        plane.index_under(clamp_to(x, 0, upright.width - 1), clamp_to(y, 0, upright.height - 1)), frame);
  }

  HOST_DEVICE Sample operator()(int column, int row, int frame) const {
    const int x = (left + column) << shift_x;
    const int y = (top + row) << shift_y;
    const int sum = sample_at(x, y, frame) + sample_at(x + shift_x, y, frame) +
                    sample_at(x, y + shift_y, frame) + sample_at(x + shift_x, y + shift_y, frame);
    return narrow_sample<Sample>(rescale(sum / 4));
  }
};

/// The chroma of a gray picture.
template <class Sample>
struct NeutralPlane {
  View<Sample> out;

  HOST_DEVICE Sample operator()(int /*x*/, int /*y*/, int /*frame*/) const {
    return narrow_sample<Sample>(kWideNeutral);
  }
};

struct WriteYuvCoding {
  View<YuvCoding> out;
  YuvCoding coding;

  HOST_DEVICE YuvCoding operator()(int /*x*/, int /*y*/, int /*frame*/) const { return coding; }
};

}  // namespace skysift
