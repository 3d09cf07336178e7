#pragma once

#include <span>

#include "pipeline/sinks/colmap/build.h"
#include "pipeline/sinks/colmap/pairs/pair_choice.h"

namespace skysift::mapping {

/// Fills an empty database with COLMAP's tables. Images are numbered from 1, in the order of `keyframes`, and
/// their `altitude` is the prior's. Throws Error, Stopped and KeyframeGone.
///
/// The tables are those of COLMAP 3.8, plus the `pose_priors` of 3.11, in which later versions look for
/// positions. Each version up to 4.2 adds or converts what it lacks.
void write_tables(Database& database, const Build& build, std::span<const Keyframe> keyframes,
                  const TriedPairs& pairs);

}  // namespace skysift::mapping
