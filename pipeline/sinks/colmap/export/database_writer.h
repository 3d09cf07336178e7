#pragma once

#include <span>
#include <stop_token>

#include "pipeline/sinks/colmap/pairs/pair_choice.h"
#include "pipeline/sinks/colmap/store.h"

namespace skysift::mapping {

/// Fills an empty database with COLMAP's tables. Images are numbered from 1, in the order of `keyframes`, and
/// their `altitude` is the prior's. Throws Error, Stopped and KeyframeGone.
///
/// The tables are those of COLMAP 3.8, plus the `pose_priors` of 3.11, in which later versions look for
/// positions. Each version up to 4.2 adds or converts what it lacks.
void write_tables(Database& database, Store& store, std::span<const Keyframe> keyframes,
                  const TriedPairs& pairs, const Settings& settings, const std::stop_token& stop);

}  // namespace skysift::mapping
