#pragma once

#include <vector>

#include "pipeline/sources/libav/demuxer.h"
#include "pipeline/sources/reader.h"
#include "pipeline/sources/video/frame_clock.h"

namespace skysift {

/// Makes numbered, timed frames of a decoder's pictures, and leaves out those that are built on a damaged
/// one: all up to the next key frame, and the B-frames shown just before it.
class FrameAssembler {
 public:
  FrameAssembler(Demuxer& demuxer, const Input& input, FrameReceiver& receiver);

  void add(Decoded decoded);
  /// Throws Error if there was no frame at all.
  void finish();

 private:
  void release_held();

  Demuxer& demuxer_;
  const Input& input_;
  FrameReceiver& receiver_;
  Orientation orientation_;
  double pixel_aspect_;
  FrameClock clock_;
  std::vector<Frame> held_;  ///< Until the later picture that they may be built on has come out intact.
  std::int64_t frames_ = 0;
  double time_ = 0;  ///< Of the last frame given out.
  bool distrust_ = false;
  std::optional<std::int64_t> damaged_timestamp_;  ///< A key frame from before it mends nothing.
  std::size_t since_damage_ = 0;
};

}  // namespace skysift
