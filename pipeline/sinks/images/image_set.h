#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <string>

#include "pipeline/core/message.h"
#include "pipeline/storage/image_folder.h"

namespace skysift {

/// One file's images on their way into their folder. If an earlier run's are there, those stay until `end`,
/// and the new ones gather in a hidden folder beside them. Throws Error with the path and the cause.
class ImageSet {
 public:
  /// If it `extends` the earlier images, they stay for good.
  ImageSet(std::filesystem::path place, bool extends);
  ~ImageSet();
  ImageSet(const ImageSet&) = delete;
  ImageSet& operator=(const ImageSet&) = delete;

  /// These are as in ImageFolder.
  ImageFolder::Place reserve(const std::string& image);
  FileGroups::Committed write(const ImageFolder::Place& place, std::span<const std::byte> bytes) {
    return folder_.write_in_group(place, bytes);
  }
  void stop_waiting() { folder_.stop_waiting(); }

  /// Once all images are written. A draft takes the place of the earlier ones, unless it was stopped.
  void end(Status status);

  [[nodiscard]] bool is_draft() const { return !draft_.empty(); }

 private:
  const std::filesystem::path place_;
  const std::set<std::string> earlier_;  ///< The images to be replaced.
  const std::filesystem::path draft_;
  ImageFolder folder_;
};

}  // namespace skysift
