#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

struct stat;

namespace skysift {

/// What a file's metadata tell of its version, or those of a folder's stills together.
struct Stamp {
  std::uint64_t bytes = 0;
  std::uint64_t modified = 0;  ///< The mtime, in nanoseconds.
  std::uint64_t changed = 0;   ///< The ctime, which also moves with the name, owner and permissions.

  /// Adds one of a folder's stills, or a sidecar. The sums wrap, and serve only for comparing.
  void add(std::string_view name, const Stamp& still);
  [[nodiscard]] bool has_data_of(const Stamp& other) const {
    return bytes == other.bytes && modified == other.modified;
  }
  /// The time since a single file was changed, by the wall clock.
  [[nodiscard]] std::chrono::duration<double> age() const;

  bool operator==(const Stamp&) const = default;
};

Stamp stamp_of(const struct stat& status);

/// Follows links. All zero if there is no such file.
Stamp stamp_at(const std::filesystem::path& path);

/// `stamp` with each of the files added, as it is now.
Stamp with_files(Stamp stamp, std::span<const std::filesystem::path> files);

}  // namespace skysift
