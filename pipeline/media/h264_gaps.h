#pragma once

#include <functional>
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
  void forget() override { run_.reset(); }

 private:
  /// The pictures since decoding started.
  struct Run {
    std::optional<int> last_reference;
    bool has_used_next_number = false;  ///< On a picture that is no reference.
    std::vector<bool> is_missing;       ///< By frame number. Empty until there is a gap.
    /// The picture that it started with, or that a gradual refresh has come to, as long as others can lead
    /// it.
    std::optional<Slice> key;
    int recovery_frames = 0;  ///< So many numbers after `key`, that refresh is done.
    Damage damage_of_leaders = Damage::kNone;
    /// It began with a P picture that has the number 0. FFmpeg makes up no reference for that, and skips it,
    /// so only the next refresh counts.
    bool is_false_start = false;

    bool note_number(const Slice& slice);
    [[nodiscard]] bool may_lack_frame(const Slice& slice) const;
    [[nodiscard]] bool may_lack_frame(const Slice& slice, const ReferenceList& list) const;
  };

  Verdict go_on(Run& run, const Slice& slice, const PacketHead& head, bool is_key);
  bool can_start(const Slice& slice, const PacketHead& head, bool is_key);
  Verdict start(const Slice& slice, const PacketHead& head, Damage damage_of_leaders);
  [[nodiscard]] bool is_intra(const PacketHead& head) const;
  [[nodiscard]] bool has_slice(const PacketHead& head,
                               const std::function<bool(const Slice&)>& is_such) const;

  SliceReader reader_;
  std::optional<Run> run_;  ///< Nothing while it waits for a start.
  bool has_had_key_ = false;
  bool has_passed_picture_ = false;
  bool has_passed_intra_picture_ = false;
};

}  // namespace skysift::h264
