#pragma once

#include <span>

#include "pipeline/sinks/colmap/keyframe.h"
#include "pipeline/sinks/colmap/pairs/candidates.h"

namespace skysift::mapping {

/// The keyframes nearest to each over the ground. Altitudes are left out, as cameras disagree on their datum.
/// Those without a position have no candidates, and are none.
Candidates find_nearby(std::span<const Keyframe> keyframes);

}  // namespace skysift::mapping
