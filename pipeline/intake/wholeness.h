#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>

// Signs that a file is still on its way.

namespace skysift {

/// False also where the system does not tell: on network mounts, and for other users' files without
/// CAP_LEASE.
bool is_open_for_writing(const std::filesystem::path& path);

/// Whether a part of a file was never written. False if it cannot be read, or the system does not tell.
bool has_hole(const std::filesystem::path& path);

/// Whether a file has its start, but a hole or zeros at its end, like one that was given its size before its
/// data. It is not decoded. False if it cannot be read.
bool has_blank_part(const std::filesystem::path& path);

/// Why a video or still seems not to be whole, if it does. A video is read to its end, but not decoded.
std::optional<std::string> sign_of_shortfall(const std::filesystem::path& path, const std::stop_token& stop);

}  // namespace skysift
