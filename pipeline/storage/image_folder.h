#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "pipeline/storage/file_descriptor.h"
#include "pipeline/storage/file_groups.h"

namespace skysift {

/// The folder for one file's images, locked while this object lives.
///
/// A hidden list in it names each image before that is written, and at last says that the set is whole. So a
/// later run knows what it may remove, even after a power cut. Throws Error with the path and the cause.
class ImageFolder {
 public:
  struct Place {
    std::filesystem::path path;
    std::int64_t line = 0;  ///< Counts the list's new lines from 1.
  };

  /// What becomes of an earlier run's images.
  enum class Earlier { kRemove, kExtend };

  /// Makes the folder if need be.
  ImageFolder(std::filesystem::path path, Earlier earlier);
  /// For a set that shares its folders below `path` with others, and so has a list elsewhere.
  ImageFolder(std::filesystem::path path, std::filesystem::path list, Earlier earlier = Earlier::kRemove);

  /// Lists the image STAGE/NAME, at whose path nothing stands. The list has the order of these calls.
  Place reserve(const std::filesystem::path& image);
  /// Any thread may call it.
  void write(const Place& place, std::span<const std::byte> bytes);
  /// The same, but faster for many small images, and only for a set that shares no folder. Another call may
  /// finish the work, and throw for it; see FileGroups.
  FileGroups::Committed write_in_group(const Place& place, std::span<const std::byte> bytes);
  /// Moves the set in the folder `other` here, and only then removes the images that it has not replaced.
  /// The object is spent after this.
  void replace_with(const std::filesystem::path& other);
  /// Tells that no more images will be reserved.
  void stop_waiting() { groups_.stop_waiting(); }
  /// Once all images are written.
  void mark_whole();
  /// Removes the images, and empties the list.
  void remove_listed();

  /// Throws as the constructor would, but changes no set.
  static void check_is_free(const std::filesystem::path& path);
  /// Whether the set at `path` was marked whole, and all of it is still there.
  static bool is_whole(const std::filesystem::path& path);
  /// The images that a list names, as STAGE/NAME.
  static std::vector<std::string> listed(const std::filesystem::path& list);

 private:
  void take_over(Earlier earlier);
  void unmark_whole();
  void remove_images(const std::vector<std::string>& images);
  std::int64_t add_line(const std::string& line);
  void sync_list(std::int64_t line);

  std::filesystem::path path_;
  std::filesystem::path list_path_;
  FileDescriptor list_;  ///< Holds the lock.
  std::atomic<std::int64_t> lines_ = 0;
  std::mutex mutex_;
  std::int64_t synced_lines_ = 0;
  FileGroups groups_;
};

/// Throws Error if something stands where a new image is to go.
void check_is_not_taken(const std::filesystem::path& image);

/// Makes a folder for images unless it is there, and opens its list, which also keeps it from being taken for
/// input. Throws Error if the name is taken by anything else.
FileDescriptor claim_image_folder(const std::filesystem::path& path);

}  // namespace skysift
