#pragma once

#include <set>

#include "pipeline/media/gap_judge.h"
#include "pipeline/media/hevc_slices.h"

namespace skysift::hevc {

/// Each picture lists all that the decoder is to keep. FFmpeg reports a missing one even if it is not used,
/// but never for a key frame, and so makes it up in silence for the pictures that lead that.
class ListedPictures final : public GapJudge {
 public:
  Verdict judge(const PacketHead& head, bool is_key) override;

 private:
  /// How a picture's list compares with what there is.
  struct Lack {
    bool has_any = false;
    bool is_new = false;  ///< One is missed for the first time.
    bool uses_missing = false;
    bool uses_made_up = false;  ///< It uses one that was missed before.
  };

  Lack keep_listed(const Slice& slice, bool trusts_list);

  SliceReader reader_;
  // These hold places in the order of display, as slices give them.
  std::set<int> kept_;
  std::set<int> made_up_;
  std::optional<int> last_;
  bool is_at_start_ = true;  ///< The decoder passes over what leads the last key frame, and nothing is amiss.
  bool is_at_splice_ = false;
};

}  // namespace skysift::hevc
