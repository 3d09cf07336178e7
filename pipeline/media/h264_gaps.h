#pragma once

#include <optional>
#include <vector>

#include "pipeline/media/h264_slices.h"
#include "pipeline/media/nal_units.h"

namespace skysift::h264 {

/// Follows the numbers of a stream's frames, and tells what a gap in them means for each picture.
///
/// A stream may allow gaps and still lose a frame that it needs. So a gap is harmless only as long as no
/// slice has a missing frame among those that it can refer to.
class GapJudge {
 public:
  enum class Verdict {
    kNone,
    kHarmlessGap,  ///< The picture follows a gap, and is not built on what is missing.
    kHarmfulGap,   ///< It is built on that, or is a key frame at which decoding should begin anew.
    kLeadsGap,     ///< It is shown before a key frame that follows a gap. No later one is built on it.
    /// It is built on a frame of an earlier gap, or is a key frame that only begins a gradual refresh.
    kLacksEarlierFrame,
  };

  void remember(const PacketHead& head);
  /// Takes each packet in the order of decoding.
  Verdict judge(const PacketHead& head, bool is_key);

 private:
  bool note_number(const Slice& slice);
  [[nodiscard]] bool may_lack_frame(std::span<const std::uint8_t> slices) const;
  [[nodiscard]] bool may_lack_frame(const Slice& slice, const ReferenceList& list) const;

  SliceReader reader_;
  std::optional<int> last_reference_;
  bool last_was_reference_ = false;
  std::vector<bool> is_missing_;      ///< By frame number. Empty until there is a gap.
  std::optional<int> key_after_gap_;  ///< Its number, while the pictures that lead it may follow.
};

}  // namespace skysift::h264
