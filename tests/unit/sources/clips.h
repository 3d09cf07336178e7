#pragma once

#include <filesystem>
#include <string>

namespace skysift::clips {

inline constexpr int kFrames = 72;
inline constexpr int kGop = 12;
inline constexpr int kHiddenFrames = 5;   ///< By an edit list.
inline constexpr int kLongFrames = 1100;  ///< More than a piece may hold.

/// A small clip that FFmpeg's command line makes on first use. The names are listed in clips.cpp.
std::filesystem::path named(const std::string& name);

}  // namespace skysift::clips
