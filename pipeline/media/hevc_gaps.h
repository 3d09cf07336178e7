#pragma once

#include <optional>
#include <set>

#include "pipeline/media/gap_judge.h"
#include "pipeline/media/hevc_slices.h"

namespace skysift::hevc {

/// Each picture lists all that the decoder is to keep, and says which of them it is built on.
class ListedPictures final : public GapJudge {
 public:
  Verdict judge(const PacketHead& head, bool is_key) override;
  void forget() override;

 private:
  /// How a picture's list compares with what there is.
  struct Lack {
    bool has_any = false;
    bool uses_missing = false;
  };

  Verdict judge_start(const Slice& slice, PictureRole role);
  Lack keep_listed(const Slice& slice);

  SliceReader reader_;
  bool has_start_ = false;
  // These hold places in the order of display, as slices give them.
  std::set<int> kept_;
  std::optional<int> last_;
  /// Set if the pictures that straddle the last key frame cannot be decoded.
  std::optional<Damage> damage_of_leaders_;
};

}  // namespace skysift::hevc
