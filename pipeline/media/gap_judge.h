#pragma once

#include "pipeline/media/nal_units.h"

namespace skysift {

/// Follows which pictures a stream has had, and tells where decoding can start and what is built on a missing
/// picture. Decoders are not asked: each makes such a picture up, and notices that in cases of its own.
class GapJudge {
 public:
  enum class Use {
    kShown,        ///< It is whole, or only the decoder can tell.
    kHidden,       ///< It is part of a gradual refresh that is not done yet.
    kPlaceholder,  ///< It is not whole, and no whole picture is built on it, but a decoder would miss it.
    kLeftOut,      ///< It is not whole, and no decoder is to get it.
  };

  /// There is none before a stream's start, and none after a loss that `forget` has told of.
  enum class Damage {
    kNone,
    kLeadingPicture,  ///< It is shown before a key frame that follows a gap. No later one is lost.
    kUntilNextStart,
  };

  struct Verdict {
    Use use = Use::kShown;
    Damage damage = Damage::kNone;
    /// It is a key frame that does not follow on from the picture before, and does not tell a decoder so.
    bool starts_anew = false;
    /// It is not whole, and its place in the order of display is before the last picture without this mark.
    bool leads = false;

    bool operator==(const Verdict&) const = default;
  };

  virtual ~GapJudge() = default;

  /// Takes the stream's header, and then each packet in the order of decoding.
  virtual Verdict judge(const PacketHead& head, bool is_key) = 0;
  /// Packets were lost, so the next ones are judged as those of a new stream are.
  virtual void forget() = 0;
};

}  // namespace skysift
