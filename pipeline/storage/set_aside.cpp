#include "pipeline/storage/set_aside.h"

#include <algorithm>
#include <set>
#include <string>

#include "pipeline/storage/atomic_file.h"

namespace skysift {

namespace fs = std::filesystem;

fs::path set_aside(const fs::path& out_dir, std::span<const fs::path> places) {
  fs::path shelter;
  const auto new_path = [&](const fs::path& place) { return shelter / place.lexically_relative(out_dir); };
  for (int number = 1; shelter.empty() || std::ranges::any_of(places, is_taken, new_path); ++number) {
    shelter = out_dir / kSetAsideFolderName / std::to_string(number);
  }
  std::set<fs::path> folders;
  for (const fs::path& place : places) {
    if (const auto [folder, is_new] = folders.insert(new_path(place).parent_path()); is_new) {
      make_folders(*folder);
    }
    rename_file(place, new_path(place));
  }
  std::ranges::for_each(folders, sync_folder);
  return shelter;
}

}  // namespace skysift
