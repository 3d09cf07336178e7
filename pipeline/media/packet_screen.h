#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "pipeline/media/gap_judge.h"
#include "pipeline/media/libav.h"
#include "pipeline/media/timestamp_dealer.h"

namespace skysift {

// Flags of ours in an AVPacket.
/// A key frame before which the decoder is to be drained: its order of display does not follow on.
inline constexpr int kStartsAnew = 1 << 30;
/// Beside AV_PKT_FLAG_DISCARD: nothing is built on the picture, so it is no damage if it cannot be decoded.
inline constexpr int kIsPlaceholder = 1 << 29;

/// What the packets tell of a picture, and a decoder does not.
struct PictureNotes {
  bool is_reordered = false;  ///< Shown before a picture that it is decoded after, and so may be built on it.
  bool follows_gap = false;   ///< Packets were left out before it, and no GapJudge has vouched for it.
  /// Set for a key frame: how many frames later the picture is whole, if decoding starts here. That is 0
  /// unless the stream refreshes its picture gradually.
  std::optional<int> recovery_frames;
  /// The timestamp that it is to be shown at, if that may not be its packet's.
  std::optional<std::int64_t> shown_at;
};

/// Stands between a stream's packets and its decoder, and keeps out those that depend on lost ones.
class PacketScreen {
 public:
  /// H.264 and HEVC must come in Annex B form. `header` holds the parameter sets that its packets may lack.
  explicit PacketScreen(AVCodecID codec, std::span<const std::uint8_t> header = {});

  /// Each packet gives one picture, but not in the same order. If the timestamps do not show that, as in a
  /// raw stream that was wrapped as it is, the pictures get them in turn.
  void expect_reordering() { deals_timestamps_ = true; }

  /// Nothing is admitted from now until a key frame.
  void report_loss();
  /// So many pictures are missing before the next packet.
  void count_missing(int pictures);
  /// It may add to the packet's flags.
  bool admit(AVPacket& packet);
  /// Whether it has begun to keep pictures out by itself since the last call, for want of a frame.
  bool take_complaint() { return std::exchange(has_complaint_, false); }

  /// Ask once for each picture.
  PictureNotes take_notes(std::int64_t timestamp);
  /// Likewise: how many pictures were kept out right before it. Without timestamps, only that shows the gap.
  std::int64_t take_left_out();

 private:
  struct Entry {
    std::int64_t timestamp;
    PictureNotes notes;
    std::int64_t gaps;                 ///< Before its packet.
    std::optional<std::int64_t> turn;  ///< With the dealer, if that has its timestamp.
  };

  bool obey_judge(GapJudge::Verdict verdict, AVPacket& packet);
  bool follow_key_frames(const AVPacket& packet, PictureNotes& notes);
  void add_notes(const AVPacket& packet, PictureNotes notes);

  bool is_hevc_;
  std::unique_ptr<GapJudge> judge_;  ///< Null for other codecs.
  bool was_damaged_ = false;         ///< The last packet.
  bool has_complaint_ = false;
  std::optional<std::int64_t> latest_;  ///< The highest timestamp since the last key frame.
  std::deque<Entry> notes_;             ///< In the order of decoding, since timestamps can come again.

  std::int64_t pictures_admitted_ = 0;
  std::int64_t pictures_taken_ = 0;
  std::int64_t place_ = 0;  ///< How many admitted pictures are shown before the last packet's.
  std::map<std::int64_t, std::int64_t> left_out_;  ///< By that.

  // For codecs without a judge.
  bool skipping_ = false;
  std::optional<std::int64_t> resumed_;  ///< The last key frame's timestamp, if it ended such skipping.
  // A decoder may drop the first pictures after a gap, so the gap is told with the first one that comes out.
  std::int64_t gaps_ = 0;
  std::int64_t gaps_told_ = 0;
  /// A key frame without a timestamp has ended a gap. In AVI, the pictures that lead it do have one.
  bool leads_untimed_key_ = false;

  bool deals_timestamps_ = false;
  TimestampDealer dealer_;
};

}  // namespace skysift
