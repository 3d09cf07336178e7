#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace skysift {

inline constexpr std::string_view kSetAsideFolderName = "set-aside";

/// Moves files and folders from below `out_dir` to the same paths below OUT/set-aside/N, with the first N at
/// which that replaces nothing, and returns that folder. Call it within a transaction of the state that they
/// belong to, which keeps other processes away. Throws Error.
std::filesystem::path set_aside(const std::filesystem::path& out_dir,
                                std::span<const std::filesystem::path> places);

}  // namespace skysift
