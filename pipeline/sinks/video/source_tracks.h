#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "pipeline/core/provenance.h"
#include "pipeline/media/video_file.h"
#include "pipeline/sinks/video/audio_track.h"
#include "pipeline/sinks/video/sidecar_subtitles.h"

namespace skysift::video {

/// Reads a video file a second time, and carries its sound, subtitles and tags over to an MP4.
/// Times are as in FrameInfo.
class SourceTracks {
 public:
  /// Adds the streams, with a warning for each that it cannot. `first` is the MP4's first frame.
  SourceTracks(const FrameInfo& first, Muxer& muxer);

  /// Writes what comes before a frame.
  void copy_until(double time, const Provenance& source);
  /// Writes the rest, up to where the reading of frames was asked to stop. A sidecar may be that of a
  /// longer recording, so its cues stop where the last frame ends.
  void finish(const FrameInfo& last, double last_frame_end);

  [[nodiscard]] bool has_subtitles() const { return !subtitles_.empty(); }
  [[nodiscard]] bool has_klv() const;

 private:
  struct Track {
    std::unique_ptr<AudioTrack> audio;  ///< One of these two is set.
    std::optional<SubtitleTrack> subtitles;
    double clock_offset = 0;          ///< As in Provenance, for this track's present run of timestamps.
    std::optional<double> last_time;  ///< When its last packet began,
    double last_end = 0;              ///< and ended.
  };

  void add_track(const AVStream& source, const FrameInfo& first, Muxer& muxer);
  void copy_until(double time);
  bool read_next();
  [[nodiscard]] bool follow_jump(Track& track, double stamp, double video_time) const;
  void write(Track& track, double time);

  std::filesystem::path path_;
  double start_;
  double end_;
  double clock_offset_;  ///< The video's.
  SidecarSubtitles sidecar_;
  av::Owned<AVFormatContext> file_;
  av::PacketReader reader_{*file_};
  std::map<int, Track> tracks_;            ///< By the source's stream index.
  std::vector<SubtitleTrack*> subtitles_;  ///< Those among them, and the sidecar's.
  av::Owned<AVPacket> next_;               ///< It has been read, and its time has not come.
  bool has_ended_ = false;
};

}  // namespace skysift::video
