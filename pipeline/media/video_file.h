#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>

#include "pipeline/media/complaints.h"
#include "pipeline/media/libav.h"

// Opening and reading a video file. Whatever it holds, no other file and no URL is opened.

namespace skysift::av {

/// Opens the file and probes its streams. Throws Error, with the cause, if it is no video file.
///
/// Probing reads ahead, through a short file to its end. `met` gets the damage that it has met, of which
/// reading its packets will not tell again.
Owned<AVFormatContext> open_video_file(const std::filesystem::path& path,
                                       std::deque<Complaint>* met = nullptr);

/// The same, for a second reading that wants no pictures. The streams' `discard` is for the caller to set.
Owned<AVFormatContext> open_for_other_tracks(const std::filesystem::path& path);

/// Reads one file's packets.
class PacketReader {
 public:
  explicit PacketReader(AVFormatContext& file) : file_(&file), first_size_(avio_size(file.pb)) {}

  /// As av_read_frame, but it goes on past a long stretch of junk, and tells MPEG's timestamps that begin
  /// anew from those that wrap. AVERROR_EOF is the file's true end; why it could not be reached stays in
  /// `pb->error`.
  int read(AVPacket& packet);

 private:
  void unwrap_timestamps(AVPacket& packet);

  AVFormatContext* file_;
  std::int64_t first_size_;
  std::map<int, std::int64_t> last_timestamps_;  ///< By stream.
};

/// When the header says that the video was taken; empty if it does not, or cannot be read.
std::string creation_time(const std::filesystem::path& path);

struct FirstPacket {
  std::string bytes;      ///< Empty if the video cannot be read.
  bool is_whole = false;  ///< Another one follows, so a copy that grows will not change it.
};

FirstPacket first_video_packet(const std::filesystem::path& path);

/// The stream's `extradata`.
inline std::span<const std::uint8_t> header_of(const AVCodecParameters& stream) {
  return {stream.extradata, static_cast<std::size_t>(stream.extradata_size)};
}

/// Otherwise a packet may hold a single field.
inline bool has_whole_frames(const AVCodecParameters& stream) {
  return stream.field_order == AV_FIELD_PROGRESSIVE || stream.field_order == AV_FIELD_UNKNOWN;
}

/// The largest video that is not cover art. The file's other streams are set to be discarded.
AVStream* select_main_video(AVFormatContext& file);

}  // namespace skysift::av
