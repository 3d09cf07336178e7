#pragma once

#include <memory>
#include <string_view>

#include "pipeline/core/message.h"
#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/output_folder.h"

namespace skysift {

/// Such as 2027-01-02/20270102T061530.250Z, and the suffix.
std::filesystem::path segment_name(std::chrono::system_clock::time_point time, std::string_view suffix);

/// Begins a camera's file OUT/NAME/DAY/TIME + `suffix`, named after the arrival of `first` in UTC.
/// It replaces none, and does not wait for the disk. Throws Error.
std::unique_ptr<AtomicFile> begin_segment_file(OutputFolder& out, const Message& first,
                                               std::string_view suffix);

/// Syncs the folders of a segment's day and camera, which may be new. Throws Error.
void sync_segment_folders(const std::filesystem::path& segment);

}  // namespace skysift
