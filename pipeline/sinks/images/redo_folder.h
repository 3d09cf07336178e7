#pragma once

#include <filesystem>

#include "pipeline/storage/image_folder.h"

namespace skysift {

/// A hidden folder in which a file's images are made anew, so that the earlier ones stay until the end.
/// The destructor removes it. Throws Error with the path and the cause.
class RedoFolder {
 public:
  /// Whether there are images at `place`, or a killed run has left such a folder beside it.
  static bool is_needed_for(const std::filesystem::path& place);

  explicit RedoFolder(std::filesystem::path place);
  ~RedoFolder();
  RedoFolder(const RedoFolder&) = delete;
  RedoFolder& operator=(const RedoFolder&) = delete;

  [[nodiscard]] ImageFolder& images() { return images_; }

  /// Once all are written, puts the images in the place of the earlier ones.
  void commit(bool is_whole);

 private:
  const std::filesystem::path place_;
  const std::filesystem::path path_;
  ImageFolder images_;
};

}  // namespace skysift
