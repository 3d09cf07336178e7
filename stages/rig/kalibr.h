#pragma once

#include <vector>

#include "stages/rig/calibration_file.h"

namespace skysift::rig {

/// Gives a chain of Kalibr's cameras, from cam0 on, the keys that OpenCV has for the same. Throws Error with
/// the cause alone.
Entries from_kalibr(const std::vector<Entries>& cameras);

}  // namespace skysift::rig
