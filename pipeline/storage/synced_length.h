#pragma once

#include <cstdint>
#include <filesystem>

// After a power cut, the part of a file that was not synced may have its length and not its bytes. So a file
// that grows carries a note, in an extended attribute, of how much is synced and of the boot that wrote it.

namespace skysift {

/// For a new, empty file.
void begin_noting_syncs(const std::filesystem::path& file);

/// Has the disk begin to write the file, so that the syncs of many wait for it together.
void begin_sync(const std::filesystem::path& file);

/// Syncs a file that is being written, and notes it. A failure is left for its writer to find.
void sync_and_note(const std::filesystem::path& file);

/// How much of an abandoned file is as it was written. That is all of it if the machine has been up since, or
/// if the file system keeps no notes.
std::uintmax_t trusted_length(const std::filesystem::path& file);

}  // namespace skysift
