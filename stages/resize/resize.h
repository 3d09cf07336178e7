#pragma once

#include <cstdint>

#include "pipeline/graph/stage.h"
#include "stages/common/device_table.h"
#include "stages/common/kernels.h"
#include "stages/common/lanes.h"

namespace skysift {

/// The filter along one axis. Output element i is the sum over t of `weight(i, t) * in[first[i] + t * step]`.
/// Every tap lies inside the input; those beyond the filter's support have a weight of 0.
struct ResizeAxis {
  const int* first;
  const float* weights;
  int pitch;  ///< Of `weights`: a multiple of 32. Up to it, `first` repeats its last entry and weights are 0.
  int taps;
  int step;

  /// The GPU takes a filter this wide through memory, rather than tile by tile.
  [[nodiscard]] bool is_wide() const { return taps * step > 72; }
  [[nodiscard]] HOST_DEVICE const float& weight(int element, int tap) const {
    return weights[static_cast<std::ptrdiff_t>(tap) * pitch + element];
  }
};

/// Filters the columns, then the rows. Works on rows of bytes.
struct Resize {
  View<const std::uint8_t> in;  ///< Each frame starts on 8 bytes, and is padded to whole words.
  /// Only if the horizontal filter is wide. As wide as `in` and as high as `out`; its pitch is a multiple
  /// of 32.
  View<float> between;
  View<std::uint8_t> out;
  ResizeAxis vertical;
  ResizeAxis horizontal;

  static StageType describe(const Kernels& kernels);
};

/// Resizes images of one size to another with a triangle filter, which widens as the picture shrinks.
class Resizer {
 public:
  Resizer(Device& device, Size from, Size to, int channels);

  [[nodiscard]] std::size_t scratch_bytes() const {
    return horizontal_.view.is_wide() ? between_.area() * sizeof(float) : 0;
  }
  [[nodiscard]] Resize operation(View<const std::uint8_t> in, View<std::uint8_t> out,
                                 Strided<std::byte> scratch) const;

 private:
  struct Axis {
    DeviceTable<int> first;
    DeviceTable<float> weights;
    ResizeAxis view;
  };

  static Axis make_axis(Device& device, int from, int to, int channels);

  Axis vertical_;
  Axis horizontal_;
  Size between_;
};

}  // namespace skysift
