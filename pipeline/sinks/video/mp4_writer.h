#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "pipeline/sinks/video/encoder.h"
#include "pipeline/sinks/video/mp4_file.h"
#include "pipeline/sinks/video/source_tracks.h"

namespace skysift::video {

/// One MP4 of a source's frames, with what else the source holds. The first frame settles its size.
/// Throws Error with the cause; after that it is only fit to be destroyed, which leaves only the journal.
class Mp4Writer {
 public:
  /// `first` must still be added. The settings must outlive it.
  Mp4Writer(const std::filesystem::path& path, const Settings& settings, const Message& first, Delay delay,
            std::unique_ptr<AtomicFile> journal = nullptr);

  void add(const Message& message);
  /// Returns the whole file, for the caller to commit.
  AtomicFile& finish();
  /// Call it once the file is committed.
  void discard_journal() { journal_->discard(); }

  /// For a camera: whether the frame needs no fitting, and there is a track for its telemetry.
  [[nodiscard]] bool suits(const Message& message) const;
  /// The first frame's time in its source.
  [[nodiscard]] double start() const { return timeline_.start(); }

 private:
  struct Held {
    FrameInfo frame;
    std::int64_t timestamp;
  };

  [[nodiscard]] bool needs_telemetry_track(const Message& first) const;
  void note_other_form(const Message& message);
  void write(AVPacket& packet);

  std::unique_ptr<AtomicFile> journal_;  ///< First, so that it is let go last.
  Mp4File file_;
  const Settings& settings_;
  PictureForm form_;
  Fitter fitter_;
  bool has_fitted_ = false;
  Timeline timeline_;
  Muxer& muxer_ = file_.muxer();
  Encoder encoder_;
  std::optional<SourceTracks> source_tracks_;
  std::optional<SubtitleTrack> telemetry_;  ///< Made of the frames' own, unless subtitles carry it over.
  FrameInfo last_frame_;
  /// The frames in the encoder. Each packet takes the oldest, whose time the other tracks are brought up to.
  std::deque<Held> held_;
};

}  // namespace skysift::video
