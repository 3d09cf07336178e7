#pragma once

#include <cstdint>

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"
#include "stages/yuv/planes.h"

namespace skysift {

/// One row of a colour matrix, with 16 bits after the point.
struct YuvWeights {
  int red, green, blue, bias;
  int highest;

  HOST_DEVICE int operator()(int r, int g, int b) const {
    const int sample = (red * r + green * g + blue * b + bias) >> 16;
    return sample < highest ? sample : highest;
  }
};

/// A gray or colour image to planes. Where these are one pixel larger, the image's edge is repeated.
struct ImageToYuv {
  Strided<const std::uint8_t> in;
  Size in_size;
  int channels;
  Strided<std::byte> y, u, v;
  Size size;     ///< Of `y`.
  int shift;     ///< 1 for 4:2:0, and 0 for 4:4:4.
  bool is_deep;  ///< Samples are uint16.
  YuvWeights luma;
  YuvWeights blue, red;  ///< For U and V. They take the sums over four pixels.

  [[nodiscard]] HOST_DEVICE const std::uint8_t* in_row(int row, int frame) const {
    return in[frame] +
           static_cast<std::size_t>(clamp_to(row, 0, in_size.height - 1)) * in_size.width * channels;
  }

  static StageType describe(const Kernels& kernels);
};

}  // namespace skysift
