#pragma once

#include <vector>

#include "pipeline/sinks/colmap/pairs/list_matcher.h"

namespace skysift::mapping {

/// Cuts two keyframes along corresponding epipolar lines into bands with about equal numbers of features.
/// At any depth, a point lies in the same band of both. `guide` must have a geometry.
std::vector<ListPair> epipolar_bands(const Features& first, const Features& second, const Link& guide);

}  // namespace skysift::mapping
