#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "pipeline/media/annex_b.h"
#include "pipeline/media/avi_index.h"
#include "pipeline/media/libav.h"
#include "pipeline/media/packet_screen.h"
#include "pipeline/media/shortfall.h"
#include "pipeline/media/stream_traits.h"
#include "pipeline/media/transport_seams.h"
#include "pipeline/media/video_file.h"

namespace skysift {

/// Reads the packets of a file's video stream. H.264 and HEVC come in Annex B form.
class Demuxer {
 public:
  using DamageHandler = std::function<void(const std::string& cause)>;

  /// Throws Error if the file holds no video.
  Demuxer(const std::filesystem::path& path, DamageHandler on_damage);

  /// Passes over whole GOPs before a time, as far as the timestamps allow. Call it before `read`.
  SkippedStart skip_towards(double seconds);

  /// Sends word of damage to another handler from now on, and returns the one so far.
  DamageHandler divert_damage(DamageHandler on_damage) {
    return std::exchange(on_damage_, std::move(on_damage));
  }

  /// Null at the end. Damaged packets are left out, with those that depend on them.
  av::Owned<AVPacket> read();

  [[nodiscard]] const AVFormatContext& container() const { return *file_; }
  [[nodiscard]] const AVStream& stream() const { return *stream_; }
  [[nodiscard]] const AVCodecParameters& parameters() const;
  [[nodiscard]] StreamTraits traits() const;
  [[nodiscard]] PacketScreen& screen() { return screen_; }
  /// 0 if the file does not tell.
  [[nodiscard]] std::int64_t estimated_frames() const;

 private:
  struct Entry {
    av::Owned<AVPacket> packet;  ///< Null at the end.
    bool follows_damage = false;
    bool follows_seam = false;  ///< Between two recordings. No picture is built on one across it.
    int missing_before = 0;     ///< Pictures, if the container tells.
  };

  Entry read_entry();
  void take_video_packet(av::Owned<AVPacket> packet, Entry& entry);
  void report(Entry& entry, const std::string& cause);
  std::string take_probed_damage(const AVPacket* packet);
  av::Owned<AVPacket> with_headers(av::Owned<AVPacket> packet);
  std::optional<std::string> cause_of_early_end(int result);
  void note_other_stream(const AVPacket& packet);
  [[nodiscard]] bool starts_cleanly(const AVPacket& key, bool may_be_open) const;

  DamageHandler on_damage_;
  std::deque<av::Complaint> met_in_probing_;  ///< Until the packets have come as far.
  av::Owned<AVFormatContext> file_;
  AVStream* stream_;
  std::optional<AnnexBConverter> converter_;
  PacketScreen screen_;
  av::PacketReader reader_{*file_};
  av::TransportSeams seams_;
  av::AviIndex avi_index_{*file_, *stream_};
  av::Owned<AVPacket> headers_;  ///< That have come without a picture.
  std::deque<Entry> ahead_;
  bool last_is_incomplete_ = false;
  bool is_at_start_ = true;
  bool ended_ = false;
  av::Reach reach_;
  std::optional<std::int64_t> later_video_;  ///< The byte at which another video stream begins.
};

}  // namespace skysift
