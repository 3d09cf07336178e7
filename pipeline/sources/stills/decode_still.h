#pragma once

#include <filesystem>

#include "pipeline/sources/picture_store.h"

namespace skysift {

/// Throws Error, with the cause alone, unless the file holds a whole picture.
Picture decode_still(const std::filesystem::path& path, const PictureStore& store);

}  // namespace skysift
