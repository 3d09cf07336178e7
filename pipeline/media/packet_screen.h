#pragma once

#include <cstdint>
#include <map>
#include <optional>

struct AVPacket;

namespace skysift {

/// What the packets tell of a picture, and a decoder does not.
struct PictureNotes {
  bool is_reordered = false;  ///< Shown before a picture that it is decoded after, and so may be built on it.
  bool follows_gap = false;   ///< Packets were left out before it.
  /// Set for a key frame: how many frames later the picture is whole, if decoding starts here. That is 0
  /// unless the stream refreshes its picture gradually.
  std::optional<int> recovery_frames;
};

/// Stands between a stream's packets and its decoder, and keeps out those that depend on lost ones.
class PacketScreen {
 public:
  /// H.264 must come in Annex B form.
  explicit PacketScreen(bool is_h264) : is_h264_(is_h264) {}

  /// Nothing is admitted from now until a key frame.
  void report_loss() { skipping_ = true; }
  bool admit(const AVPacket& packet);

  /// Ask once for each picture.
  PictureNotes take_notes(std::int64_t timestamp);

 private:
  struct Entry {
    PictureNotes notes;
    std::int64_t gaps;  ///< Before its packet.
  };

  bool is_h264_;
  bool skipping_ = false;
  std::optional<std::int64_t> latest_;   ///< The highest timestamp since the last key frame.
  std::optional<std::int64_t> resumed_;  ///< That of the last key frame, if packets were skipped before it.
  std::map<std::int64_t, Entry> notes_;
  // A decoder may drop the first pictures after a gap, so the gap is told with the first one that comes out.
  std::int64_t gaps_ = 0;
  std::int64_t gaps_told_ = 0;
};

}  // namespace skysift
