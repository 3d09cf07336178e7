#pragma once

#include <stop_token>

#include "pipeline/intake/finding/shard.h"
#include "pipeline/intake/scheduler.h"

namespace skysift {

/// Offers the shard's files at the source's path as they become whole, and again when they change, until
/// `stop`.
///
/// It polls, since no notice comes of what another host writes to a network mount.
void watch_path(const SourceSpec& source, const Shard& shard, const std::filesystem::path& out_dir,
                Scheduler& scheduler, const std::stop_token& stop);

}  // namespace skysift
