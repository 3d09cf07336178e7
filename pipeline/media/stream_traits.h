#pragma once

#include <cstdint>
#include <optional>

#include "pipeline/core/picture.h"
#include "pipeline/core/provenance.h"

namespace skysift {

/// What a container says of all of a stream's frames.
struct StreamTraits {
  Orientation orientation;
  std::optional<double> pixel_aspect;  ///< If unset, each picture's own counts.
  int tick_numerator = 1;
  int tick_denominator = 1;
  double frame_rate = 1;
  std::optional<ColorTags> color = {};  ///< If unset, each picture's own count.

  void apply_to(PictureFormat& format) const {
    format.orientation = orientation;
    format.pixel_aspect = pixel_aspect.value_or(format.pixel_aspect);
  }
};

/// The frames at the start of a video that were passed over without being decoded.
struct SkippedStart {
  std::int64_t frames = 0;
  std::int64_t first_timestamp = 0;
};

}  // namespace skysift
