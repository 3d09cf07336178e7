#pragma once

#include <deque>
#include <vector>

#include "pipeline/media/libav.h"
#include "pipeline/media/nal_units.h"

namespace skysift {

/// Keeps the parameter sets of an H.264 or HEVC stream, for a decoder that starts in the middle of it.
class ParameterSets {
 public:
  void remember(const PacketHead& head);
  [[nodiscard]] av::Owned<AVPacket> put_before(const AVPacket& packet) const;

 private:
  std::deque<std::vector<std::uint8_t>> sets_;  ///< Distinct, and the latest last.
};

}  // namespace skysift
