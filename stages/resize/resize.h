#pragma once

#include <cstdint>

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"
#include "stages/common/lanes.h"
#include "stages/resize/axis.h"

namespace skysift {

/// Filters the columns, then the rows. Each sum is rounded to a whole number, with ties going to the even
/// one. Works on rows of bytes.
struct Resize {
  View<const std::uint8_t> in;  ///< Each frame starts on 8 bytes, and is padded to whole words.
  View<float> between;          ///< Only if `is_wide`. As wide as `in` and as high as `out`.
  View<std::uint8_t> out;       ///< Each frame starts on 16 bytes.
  ResizeAxis vertical;
  ResizeAxis horizontal;

  /// Then the order of the sums matters, and the GPU goes through memory rather than tile by tile.
  [[nodiscard]] bool is_wide() const { return vertical.is_wide() || horizontal.is_wide(); }

  static StageType describe(const Kernels& kernels);
};

/// Resizes images of one size to another.
class Resizer {
 public:
  Resizer(Device& device, Size from, Size to, int channels);

  [[nodiscard]] std::size_t scratch_bytes() const;
  [[nodiscard]] Resize operation(View<const std::uint8_t> in, View<std::uint8_t> out,
                                 Strided<std::byte> scratch) const;

 private:
  AxisTables vertical_;
  AxisTables horizontal_;
  Size between_;
};

}  // namespace skysift
