#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "pipeline/graph/stage.h"
#include "pipeline/sinks/colmap/project.h"
#include "pipeline/storage/disk_reserve.h"

namespace skysift::mapping {

struct Build {
  Project& project;
  const Settings& settings;
  const StageCatalog& catalog;
  Device& device;
  std::stop_token stop;
  const DiskReserve& reserve;

  /// Throws Error unless the disk has room for so many more bytes.
  void check_room_for(std::uintmax_t bytes) const;
};

/// Brings the database and geo.txt up to date with the finished sources, matching only what has not been
/// matched before. Returns the outcome in words, or nothing if there are no keyframes. Throws Error and
/// Stopped.
std::string build_database(const Build& build);

}  // namespace skysift::mapping
