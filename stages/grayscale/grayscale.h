#pragma once

#include <cstdint>

#include "pipeline/graph/stage.h"
#include "stages/common/gray.h"
#include "stages/common/kernels.h"
#include "stages/frame/levels.h"

namespace skysift {

/// The gray of a colour image, or of a gray one of 8 or 16 bits, in 32 bits. ReadPlane makes the other
/// depths.
struct GrayTo32Bits {
  Strided<const std::byte> in;  ///< Dense rows.
  int pixel_bytes;
  View<std::uint32_t> out;
  Rescaling rescale;

  HOST_DEVICE std::uint32_t operator()(int x, int y, int frame) const {
    return static_cast<std::uint32_t>(rescale(deep_gray(y * out.size.width + x, frame))) << 16;
  }

  [[nodiscard]] HOST_DEVICE int deep_gray(int index, int frame) const {
    if (pixel_bytes == sizeof(Rgb)) {
      return deep_gray_of(in.at<const Rgb>(0)[frame][index]);
    }
    return pixel_bytes == 1 ? in.at<const std::uint8_t>(0)[frame][index] << 8
                            : in.at<const std::uint16_t>(0)[frame][index];
  }

  /// `grayscale`, in every depth.
  static StageType describe(const Kernels& kernels);
};

}  // namespace skysift
