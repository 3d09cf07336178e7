#pragma once

#include <filesystem>
#include <string_view>

// How the images and videos that skysift writes are told from inputs.

namespace skysift {

inline constexpr std::string_view kStateFolderName = ".skysift";
inline constexpr std::string_view kImageFolderSuffix = ".images";
inline constexpr std::string_view kKeyframeFolderName = "images";  ///< The colmap sink's.
inline constexpr std::string_view kImageListName = ".skysift-images";

inline bool is_image_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  return (folder.extension() == kImageFolderSuffix || folder.filename() == kKeyframeFolderName) &&
         std::filesystem::exists(folder / kImageListName, ignored);
}

/// The last bytes of each video: an MP4 box of the type that players pass over.
inline constexpr std::string_view kVideoMarker{
    "\0\0\0\x10"
    "freeskysift1",
    16};

/// Whether `path` is a whole video that skysift wrote.
bool is_marked_video(const std::filesystem::path& path);

}  // namespace skysift
