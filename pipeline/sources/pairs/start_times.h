#pragma once

#include <filesystem>

namespace skysift::pairs {

/// Throws Error if the timecodes or creation times of two videos deny that the right one begins `delay`
/// seconds after the left, as their timestamps have it. Cameras' clocks are too often wrong to go by them.
/// It warns if they may have been started apart, and nothing tells by how much.
void check_start_times(const std::filesystem::path& left, const std::filesystem::path& right, double delay);

}  // namespace skysift::pairs
