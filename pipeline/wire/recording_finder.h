#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace skysift {

/// Gives the recordings below a folder in the order of their names, which is that of time for a camera's
/// segments. A subfolder is listed only when its turn comes. A path that is no folder is given as it is.
class RecordingFinder {
 public:
  explicit RecordingFinder(std::filesystem::path path);

  /// Returns nothing after the last. Throws Error if a folder cannot be listed, or there was no recording.
  std::optional<std::filesystem::path> next();

 private:
  void list(const std::filesystem::path& folder);

  std::filesystem::path root_;
  std::vector<std::filesystem::path> pending_;  ///< The next is at the back.
  bool found_any_ = false;
};

}  // namespace skysift
