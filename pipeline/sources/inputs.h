#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/graph/source_spec.h"

namespace skysift {

enum class Side : std::uint8_t { kLeft, kRight };

/// What a pair of videos, or of stills, has beyond its left side.
struct RightInput {
  std::filesystem::path path;
  Pairing pairing;
  std::vector<std::filesystem::path> stills = {};  ///< The partner of each of the left side's.
  /// The stills that have no partner, and are in neither side's list.
  std::vector<std::pair<Side, std::filesystem::path>> unmatched = {};
};

/// One source of frames: a video, or stills.
struct Input {
  std::string name;  ///< A relative path without "..", so it is safe to write under a folder.
  std::filesystem::path path;
  std::vector<std::filesystem::path> stills;  ///< In natural order; empty for a video.
  std::uintmax_t bytes = 0;
  std::string problem;  ///< If set, why the input cannot be read.
  Selection selection = {};
  bool is_live = false;                ///< A camera. `path` is then its URL as it may be shown.
  std::filesystem::path sidecar = {};  ///< The .srt file beside a video, if there is one.
  std::shared_ptr<const RightInput> right = {};
  /// So many of the first stills are not read, since the sinks have their results and are to add to them.
  std::size_t kept_stills = 0;
};

/// By the extension, in any letter case.
bool is_video_name(std::string_view name);
bool is_still_name(std::string_view name);

/// Orders runs of digits by their value and letters without regard to case: a2 < A10 < b1.
bool natural_less(std::string_view a, std::string_view b);

}  // namespace skysift
