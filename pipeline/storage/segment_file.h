#pragma once

#include <memory>
#include <set>
#include <string_view>

#include "pipeline/core/message.h"
#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/output_folder.h"

namespace skysift {

/// Such as 2027-01-02/20270102T061530.250Z, and the suffix.
std::filesystem::path segment_name(std::chrono::system_clock::time_point time, std::string_view suffix);

/// Begins a camera's file OUT/NAME/DAY/TIME + `suffix`, named after the arrival of `first` in UTC.
/// It replaces none, and does not wait for the disk. Until it is committed it is an open segment, which
/// outlasts a kill or a failed write in a hidden folder of OUT/NAME. Throws Error.
std::unique_ptr<AtomicFile> begin_segment_file(OutputFolder& out, const Message& first,
                                               std::string_view suffix);

/// Syncs the names of a segment's folder and of its camera's, which may be new. Throws Error.
void sync_segment_folders(const std::filesystem::path& segment);

/// Commits it, and syncs its folders. Throws Error.
void commit_segment(AtomicFile& segment);

/// Of this process and of others, be they running or not.
std::set<std::filesystem::path> open_segments_in(const std::filesystem::path& camera_folder);

/// Returns none while this open segment is being written. Throws Error.
std::unique_ptr<AtomicFile> take_over_segment(const std::filesystem::path& open);

}  // namespace skysift
