#pragma once

#include <filesystem>
#include <string_view>

// How the folders that skysift fills with images are told from folders of inputs.

namespace skysift {

inline constexpr std::string_view kImageFolderSuffix = ".images";
inline constexpr std::string_view kImageListName = ".skysift-images";

inline bool is_image_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  return folder.extension() == kImageFolderSuffix &&
         std::filesystem::exists(folder / kImageListName, ignored);
}

}  // namespace skysift
