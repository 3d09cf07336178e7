#pragma once

#include "pipeline/media/nal_units.h"

namespace skysift {

/// Follows which pictures a stream has had, and tells what those that are missing mean for each later one.
class GapJudge {
 public:
  enum class Verdict {
    kNone,         ///< Nothing concerns the picture, or the decoder reports it.
    kHarmlessGap,  ///< The picture follows a gap, and is not built on what is missing.
    kHarmfulGap,   ///< It is built on that, or is a key frame at which decoding should begin anew.
    kLeadsGap,     ///< It is shown before a key frame that follows a gap. No later one is built on it.
    /// It is built on a frame of an earlier gap, or is a key frame that only begins a gradual refresh.
    kLacksEarlierFrame,
  };

  virtual ~GapJudge() = default;

  /// Takes the stream's header, and then each packet in the order of decoding.
  virtual Verdict judge(const PacketHead& head, bool is_key) = 0;
};

}  // namespace skysift
