#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "stages/common/device_table.h"

namespace skysift {

/// A filter as the GPU's tensor cores take it: a matrix of outputs by inputs, cut into square blocks, of
/// which only those along its band are kept.
struct BandMatrix {
  /// The sides of the blocks. So many outputs are a group.
  static constexpr int kVerticalSide = 4;
  static constexpr int kHorizontalSide = 8;

  /// The inputs that a group draws on.
  struct alignas(8) Reach {
    int first;  ///< Even, if the filter is horizontal.
    int last;
  };

  const Reach* reaches = nullptr;
  /// Half-precision floats, by group, block, output and input. A group's blocks begin at its first input.
  const std::uint16_t* weights = nullptr;
  int length = 0;  ///< The blocks of each group.
};

/// The filter along one axis. Output element i is the sum over t of `weight(i, t) * in[first[i] + t * step]`.
/// Every tap lies inside the input; those beyond the filter's support have a weight of 0.
///
/// Unless the filter is wide, its weights have so few bits that a half-precision float holds each, and that
/// a float holds their sums exactly, in any order.
struct ResizeAxis {
  const int* first;
  const float* weights;
  int pitch;  ///< Of `weights`: a multiple of 32. Up to it, `first` repeats its last entry and weights are 0.
  int taps;
  int step;
  BandMatrix matrix;  ///< Only on a GPU, and not if the filter is wide.

  /// With more taps, rounded weights could move a result by a whole level.
  [[nodiscard]] bool is_wide() const { return taps > 40; }
  [[nodiscard]] HOST_DEVICE const float& weight(int element, int tap) const {
    return weights[static_cast<std::ptrdiff_t>(tap) * pitch + element];
  }
};

/// Owns what a `ResizeAxis` points to: a triangle filter, which widens as the picture shrinks.
class AxisTables {
 public:
  /// The vertical filter takes whole levels to eighths of one, and the horizontal filter takes them back.
  static AxisTables vertical(Device& device, int from, int to);
  static AxisTables horizontal(Device& device, int from, int to, int channels);

  [[nodiscard]] const ResizeAxis& view() const { return view_; }

 private:
  struct Filter;

  AxisTables(Device& device, const Filter& filter, int block_side, int reach_alignment);

  DeviceTable<int> first_;
  DeviceTable<float> weights_;
  std::optional<DeviceTable<BandMatrix::Reach>> reaches_;
  std::optional<DeviceTable<std::uint16_t>> blocks_;
  ResizeAxis view_;
};

}  // namespace skysift
