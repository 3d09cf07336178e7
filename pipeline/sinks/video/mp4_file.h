#pragma once

#include <filesystem>

#include "pipeline/sinks/video/muxer.h"
#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/output_marker.h"

namespace skysift::video {

/// An MP4 as skysift writes them: with its index in front, and the marker at its end. Throws Error.
class Mp4File {
 public:
  explicit Mp4File(const std::filesystem::path& path)
      : file_(path), muxer_("mp4", "file:" + file_.temporary().string(), "cannot write " + path.string()) {}

  [[nodiscard]] Muxer& muxer() { return muxer_; }

  /// With the index in front, a browser begins to play before it has the whole file.
  void begin() { muxer_.begin("movflags=+faststart:fflags=+bitexact"); }

  /// Returns the whole file, for the caller to commit.
  AtomicFile& finish() {
    muxer_.finish();
    const std::span<const std::byte> marker = std::as_bytes(std::span(kVideoMarker));
    file_.skip_to_end();
    file_.append({&marker, 1});
    return file_;
  }

 private:
  AtomicFile file_;
  Muxer muxer_;
};

}  // namespace skysift::video
