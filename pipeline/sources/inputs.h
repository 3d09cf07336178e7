#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "pipeline/graph/source_spec.h"

namespace skysift {

/// One source of frames: a video, or stills.
struct Input {
  std::string
      name;  ///< Unique in a run. A relative path without "..", so it is safe to write under a folder.
  std::filesystem::path path;
  std::vector<std::filesystem::path> stills;  ///< In natural order; empty for a video.
  std::uintmax_t bytes = 0;
  std::string problem;  ///< If set, why the input cannot be read.
  Selection selection = {};
  bool is_live = false;  ///< A camera. `path` is then its URL as it may be shown.
};

/// Finds the sources among files and directories, in the order given and then in natural order.
///
/// Directories are searched recursively for the usual extensions. Hidden entries and `out_dir` are passed
/// over. Sources that would share a name get as many of their parent folders before it as tell them apart.
std::vector<Input> find_inputs(std::span<const SourceSpec> sources, const std::filesystem::path& out_dir);

/// Orders runs of digits by their value and letters without regard to case: a2 < A10 < b1.
bool natural_less(std::string_view a, std::string_view b);

}  // namespace skysift
