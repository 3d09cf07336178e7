#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace skysift {

inline constexpr std::string_view kSetAsideFolderName = "set-aside";

/// Moves each file or folder FROM/NAME to OUT/set-aside/N/NAME, with the first N at which that replaces
/// nothing, and returns OUT/set-aside/N. The caller must keep other processes from these names. Throws Error.
std::filesystem::path set_aside(std::span<const std::string> names, const std::filesystem::path& from,
                                const std::filesystem::path& out_dir);

}  // namespace skysift
