#pragma once

#include <cstdint>

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"
#include "stages/common/lanes.h"

// A decoded picture as a gray image that loses none of its depth.

namespace skysift {

/// Stretches or squeezes rows or columns, as `resize` does for bytes.
struct StretchDeepGray {
  View<const std::uint16_t> in;
  View<std::uint16_t> out;  ///< It differs from `in` in one side alone.

  HOST_DEVICE std::uint16_t operator()(int x, int y, int frame) const {
    const bool is_across = in.size.width != out.size.width;
    const int length = is_across ? in.size.width : in.size.height;
    const float scale =
        static_cast<float>(length) / static_cast<float>(is_across ? out.size.width : out.size.height);
    const float centre = (static_cast<float>(is_across ? x : y) + 0.5F) * scale - 0.5F;
    const float reach = Max(scale, 1);
    const int first = clamp_to(static_cast<int>(centre - reach), 0, length - 1);
    const int last = clamp_to(static_cast<int>(centre + reach), 0, length - 1);
    float sum = 0;
    float weights = 0;
    for (int tap = first; tap <= last; ++tap) {
      const float weight = Max(reach - Abs(static_cast<float>(tap) - centre), 0);
      sum += weight * static_cast<float>(is_across ? in.row(y, frame)[tap] : in.row(tap, frame)[x]);
      weights += weight;
    }
    return static_cast<std::uint16_t>(clamp_to(static_cast<int>(sum / weights + 0.5F), 0, 65535));
  }
};

/// The plan of `frame` as a 16-bit gray image.
StagePlan plan_deep_frame(const PictureFormat& format, const Kernels& kernels);

}  // namespace skysift
