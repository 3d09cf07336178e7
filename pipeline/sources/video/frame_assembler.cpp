#include "pipeline/sources/video/frame_assembler.h"

#include <fmt/format.h>

#include <utility>

namespace skysift {
namespace {

/// No standard reorders more pictures than this.
constexpr std::size_t kMaxHeld = 16;

}  // namespace

FrameAssembler::FrameAssembler(Demuxer& demuxer, const Input& input, FrameReceiver& receiver)
    : demuxer_(demuxer),
      input_(input),
      receiver_(receiver),
      orientation_(av::orientation_of(demuxer.stream())),
      pixel_aspect_(demuxer.pixel_aspect()),
      clock_(demuxer.stream().time_base.num, demuxer.stream().time_base.den, demuxer.frame_rate()) {}

void FrameAssembler::add(Decoded decoded) {
  if (!decoded.picture) {
    held_.clear();
    damaged_timestamp_ = decoded.timestamp ? decoded.timestamp : damaged_timestamp_;
    since_damage_ = 0;
    if (!std::exchange(distrust_, true)) {
      const std::string where =
          frames_ == 0 ? "at the start" : fmt::format("after frame {} ({:.2f} s)", frames_ - 1, time_);
      receiver_.damaged(input_.path, fmt::format("damaged pictures {} are left out", where));
    }
    return;
  }

  const double time = clock_.time_of(decoded.timestamp);
  const bool is_reordered = decoded.timestamp && demuxer_.is_reordered(*decoded.timestamp);
  if (++since_damage_ > kMaxHeld || decoded.timestamp > damaged_timestamp_) {
    damaged_timestamp_.reset();
  }
  if (decoded.is_key && !damaged_timestamp_) {
    distrust_ = false;
  }
  if (distrust_) {
    return;
  }
  PictureFormat& format = decoded.picture->format;
  format.orientation = orientation_;
  format.pixel_aspect = pixel_aspect_;
  held_.push_back({{0, time, format.displayed(), {}}, std::move(*decoded.picture)});
  if (!is_reordered || held_.size() > kMaxHeld) {
    release_held();
  }
}

void FrameAssembler::finish() {
  release_held();
  if (frames_ == 0) {
    throw Error("no frame could be decoded");
  }
}

void FrameAssembler::release_held() {
  for (Frame& frame : held_) {
    frame.info.index = frames_++;
    time_ = frame.info.time;
    receiver_.receive(std::move(frame));
  }
  held_.clear();
}

}  // namespace skysift
