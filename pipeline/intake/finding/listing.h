#pragma once

#include <deque>
#include <filesystem>
#include <string>

#include "pipeline/intake/stamp.h"

namespace skysift {

/// What a folder holds for us, each kind in natural order.
struct Listing {
  struct Entry {
    std::string name;
    Stamp stamp;
    bool is_folder = false;
    bool is_link = false;
    std::string sidecar = {};  ///< Of a video.
  };

  std::deque<Entry> entries;  ///< Subfolders and videos.
  std::deque<Entry> stills;
};

/// Whether a listing would have a file of this name.
bool is_listed_file(std::string_view name);

/// Leaves out hidden entries, system folders, files of other kinds, `out_dir`, and images and videos that are
/// results. `depth` counts the folders below the one that the user gave. Follows links.
/// Throws Error, with the cause alone.
Listing list_folder(const std::filesystem::path& folder, const std::filesystem::path& out_dir, int depth);

}  // namespace skysift
