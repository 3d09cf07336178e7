#pragma once

#include <optional>
#include <vector>

#include "pipeline/media/gap_judge.h"
#include "pipeline/media/h264_slices.h"

namespace skysift::h264 {

/// The frames are numbered. A stream may allow gaps in the numbers and still lose a frame that it needs, so a
/// gap is harmless only as long as no slice has a missing frame among those that it can refer to.
class NumberedFrames final : public GapJudge {
 public:
  Verdict judge(const PacketHead& head, bool is_key) override;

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
