#pragma once

#include <cstdint>

#include "pipeline/core/picture.h"
#include "pipeline/graph/stage.h"

namespace skysift {

/// A batch of decoded pictures of one format.
struct Pictures {
  const std::byte* data[kMaxBatchFrames];
  PictureFormat format;

  template <class Sample>
  [[nodiscard]] HOST_DEVICE const Sample* samples(int frame) const {
    return reinterpret_cast<const Sample*>(data[frame]);
  }

  /// A sample of either depth, shifted to the top of 16 bits.
  [[nodiscard]] HOST_DEVICE int wide_sample(int index, int frame) const {
    return format.extra_bits > 0 ? samples<std::uint16_t>(frame)[index] << (8 - format.extra_bits)
                                 : samples<std::uint8_t>(frame)[index] << 8;
  }
};

Pictures pictures_of(const Batch& batch, const PictureFormat& format);

/// One plane of a picture, as it is seen upright. Turning only changes the steps. An index counts samples
/// from the start of the picture, which has fewer than 2^30.
struct UprightPlane {
  int origin, step_x, step_y;
  int shift_x, shift_y;  ///< A sample spans 2^shift pixels.
  int lead_x,
      lead_y;  ///< By how many pixels the first samples stick out, as in a mirrored picture of odd size.
  bool is_transposed;  ///< If so, it is its columns that run along the memory.

  [[nodiscard]] HOST_DEVICE int index_of(int column, int row) const {
    return origin + row * step_y + column * step_x;
  }

  // The sample that covers a pixel.
  [[nodiscard]] HOST_DEVICE int column_under(int x) const { return (x + lead_x) >> shift_x; }
  [[nodiscard]] HOST_DEVICE int row_under(int y) const { return (y + lead_y) >> shift_y; }
  [[nodiscard]] HOST_DEVICE int index_under(int x, int y) const {
    return index_of(column_under(x), row_under(y));
  }
};

/// `plane` is 0 for Y or RGB, 1 for U and 2 for V. A picture with one plane gives that for all three.
UprightPlane upright_plane(const PictureFormat& format, int plane);

}  // namespace skysift
