#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "pipeline/core/telemetry.h"

namespace skysift::mapping {

/// Whether a still is a JPEG that can be used as it is. One that EXIF turns cannot, since COLMAP takes pixels
/// as they are stored. Both throw Error if the file cannot be read.
bool is_upright_jpeg(const std::filesystem::path& path);
std::vector<std::byte> read_photo(const std::filesystem::path& path, std::size_t most_bytes = SIZE_MAX);

/// `jpeg` with EXIF data for the position, the altitude, the 35 mm focal length, the make and the model, as
/// far as `telemetry` has them.
std::vector<std::byte> with_exif(std::span<const std::byte> jpeg, const Telemetry& telemetry);

}  // namespace skysift::mapping
