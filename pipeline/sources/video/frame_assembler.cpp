#include "pipeline/sources/video/frame_assembler.h"

#include <fmt/format.h>

#include <utility>

namespace skysift {
namespace {

/// No standard reorders more pictures than this.
constexpr std::size_t kMaxReordered = 16;

}  // namespace

FrameAssembler::FrameAssembler(const StreamTraits& traits, PacketScreen& screen, std::filesystem::path file,
                               FrameReceiver& receiver)
    : traits_(traits),
      screen_(screen),
      file_(std::move(file)),
      receiver_(receiver),
      clock_(traits.tick_numerator, traits.tick_denominator, traits.frame_rate),
      provenance_{{}, traits.tick_numerator, traits.tick_denominator, traits.frame_rate} {}

void FrameAssembler::set_file(const Input& input) {
  provenance_.file = input.path;
  provenance_.end = input.selection.end;
  provenance_.sidecar = input.sidecar;
}

void FrameAssembler::start_after(const SkippedStart& skipped) {
  if (skipped.frames > 0) {
    frames_ = skipped.frames;
    clock_.time_of(skipped.first_timestamp);
  }
}

void FrameAssembler::add(Decoded decoded, std::optional<std::chrono::system_clock::time_point> received) {
  if (!decoded.picture) {
    note_damage(decoded);
    return;
  }
  const PictureNotes notes = decoded.timestamp ? screen_.take_notes(*decoded.timestamp) : PictureNotes{};
  const std::optional<std::int64_t> shown_at = notes.shown_at ? notes.shown_at : decoded.timestamp;
  for (std::int64_t left_out = screen_.take_left_out(); left_out > 0 && !shown_at; --left_out) {
    clock_.time_of(std::nullopt);
  }
  if (!is_trusted(decoded, notes)) {
    // Damaged pictures can come out of order, which must not pass for timestamps that begin anew.
    if (decoded.is_key || !clock_.has_passed(shown_at)) {
      clock_.time_of(shown_at);
    }
    return;
  }
  const double time = clock_.time_of(shown_at);
  PictureFormat& format = decoded.picture->format;
  traits_.apply_to(format);
  held_.push_back({{0, time, format.displayed(), {}, received}, std::move(*decoded.picture)});
  held_.back().info.provenance = provenance_of(decoded);
  if (telemetry_of_) {
    held_.back().info.telemetry = telemetry_of_(time, shown_at);
  }
  if (!notes.is_reordered || held_.size() > kMaxReordered) {
    release_held();
  }
}

std::shared_ptr<const Provenance> FrameAssembler::provenance_of(const Decoded& decoded) {
  provenance_.clock_offset = clock_.offset();
  provenance_.color = traits_.color.value_or(decoded.color);
  if (!shared_provenance_ || *shared_provenance_ != provenance_) {
    shared_provenance_ = std::make_shared<const Provenance>(provenance_);
  }
  return shared_provenance_;
}

void FrameAssembler::note_damage(const Decoded& word) {
  held_.clear();
  damaged_timestamp_ = word.timestamp ? word.timestamp : damaged_timestamp_;
  since_damage_ = 0;
  frames_to_recovery_.reset();
  if (!std::exchange(distrust_, true)) {
    const std::string where =
        frames_ == 0 ? "at the start" : fmt::format("after frame {} ({:.2f} s)", frames_ - 1, time_);
    receiver_.damaged(file_, fmt::format("damaged pictures {} are left out", where));
  }
}

bool FrameAssembler::is_trusted(const Decoded& decoded, const PictureNotes& notes) {
  if (notes.follows_gap) {
    distrust_ = true;
    frames_to_recovery_.reset();
  }
  if (++since_damage_ > kMaxReordered || decoded.timestamp > damaged_timestamp_) {
    damaged_timestamp_.reset();
  }
  if (!distrust_) {
    return true;
  }
  if (frames_to_recovery_ && !notes.is_reordered) {
    --*frames_to_recovery_;
  }
  if ((decoded.is_key || notes.recovery_frames) && !damaged_timestamp_) {
    const int from_here = notes.recovery_frames.value_or(0);
    frames_to_recovery_ = std::min(frames_to_recovery_.value_or(from_here), from_here);
  }
  distrust_ = frames_to_recovery_ != 0;
  return !distrust_;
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
