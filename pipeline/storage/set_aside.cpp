#include "pipeline/storage/set_aside.h"

#include <algorithm>

#include "pipeline/storage/atomic_file.h"

namespace skysift {

namespace fs = std::filesystem;

fs::path set_aside(std::span<const std::string> names, const fs::path& from, const fs::path& out_dir) {
  for (int number = 1;; ++number) {
    fs::path shelter = out_dir / kSetAsideFolderName / std::to_string(number);
    if (std::ranges::none_of(names, [&](const std::string& name) { return is_taken(shelter / name); })) {
      move_files(names, from, shelter);
      return shelter;
    }
  }
}

}  // namespace skysift
