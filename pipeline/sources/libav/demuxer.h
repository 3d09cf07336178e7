#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "pipeline/sources/libav/libav.h"

namespace skysift {

/// Reads the packets of a file's video stream.
class Demuxer {
 public:
  using DamageHandler = std::function<void(const std::string& cause)>;

  /// Throws Error if the file holds no video.
  Demuxer(const std::filesystem::path& path, DamageHandler on_damage);

  /// Null at the end. Damaged packets are left out, with those that follow them up to the next key frame.
  av::Owned<AVPacket> read();

  /// For damage that the caller finds in the packet that it read last.
  void reject(const AVPacket& packet);

  /// Whether that picture is shown before one that it is decoded after, and so may be built on it.
  /// Ask once for each picture, in the order of display.
  bool is_reordered(std::int64_t timestamp);

  [[nodiscard]] const AVStream& stream() const { return *stream_; }
  [[nodiscard]] double pixel_aspect() const;
  [[nodiscard]] double frame_rate() const;
  /// 0 if the file does not tell.
  [[nodiscard]] std::int64_t estimated_frames() const;

 private:
  void check_index_against_size();
  av::Owned<AVPacket> read_next();
  bool admit(const AVPacket& packet);

  DamageHandler on_damage_;
  av::Owned<AVFormatContext> file_;
  AVStream* stream_ = nullptr;
  bool skipping_ = false;
  bool ended_ = false;
  av::Owned<AVPacket> ahead_;  ///< Of a file that ends inside its last frame, one packet is read ahead.
  std::optional<std::int64_t> latest_;   ///< The highest timestamp since the last key frame.
  std::optional<std::int64_t> resumed_;  ///< That of the last key frame, if packets were skipped before it.
  std::set<std::int64_t> reordered_;
};

}  // namespace skysift
