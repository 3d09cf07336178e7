#pragma once

#include <stop_token>

#include "pipeline/intake/finding/shard.h"
#include "pipeline/intake/scheduler.h"

namespace skysift {

/// Offers the shard's pairs of files once both sides are whole, and again when either changes, until `stop`.
/// A file without a partner waits for one.
void watch_pair(const SourceSpec& source, const Shard& shard, const std::filesystem::path& out_dir,
                Scheduler& scheduler, const std::stop_token& stop);

}  // namespace skysift
