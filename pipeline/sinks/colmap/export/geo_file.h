#pragma once

#include <filesystem>
#include <span>

#include "pipeline/sinks/colmap/keyframe.h"

namespace skysift::mapping {

/// OpenDroneMap's geo.txt. One that skysift did not write, or that was edited since, is left alone.
/// Throws what writing or removing a file does.
class GeoFile {
 public:
  /// `record` is a file for the digest of what was written.
  GeoFile(std::filesystem::path path, std::filesystem::path record);

  /// Lists the keyframes that have a position, but for photos that give its accuracy. If none is left,
  /// there is no file.
  void write(std::span<const Keyframe> keyframes) const;
  void remove() const { write({}); }

 private:
  std::filesystem::path path_;
  std::filesystem::path record_;
};

}  // namespace skysift::mapping
