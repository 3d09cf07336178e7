#include "pipeline/sinks/video/sidecar_subtitles.h"

#include <algorithm>
#include <utility>

#include "pipeline/core/provenance.h"
#include "pipeline/telemetry/cue_text.h"
#include "pipeline/text/wording.h"

namespace skysift::video {
namespace {

/// How long a cue lasts at most if its file does not say.
constexpr double kUsualSeconds = 1;

/// A cue runs up to the next time line, so it ends with the number of the next cue.
std::string_view without_counter(std::string_view text) {
  text = trim(text);
  const std::size_t last_line = text.rfind('\n') + 1;
  const bool is_counter = text.find_first_not_of("0123456789", last_line) == std::string_view::npos;
  return is_counter ? text.substr(0, last_line) : text;
}

/// In a track, nothing would tell that a value at the end of the file has lost its last digits.
std::string_view without_cut_telemetry(std::string_view text) {
  return telemetry::is_telemetry(text) ? telemetry::without_cut_value(text) : text;
}

}  // namespace

SidecarSubtitles::SidecarSubtitles(const FrameInfo& first, double end, Muxer& muxer)
    : start_(first.time), end_(end), reader_(file_, CoordinateOrder::kByLayout, nullptr) {
  const std::filesystem::path& path = first.provenance->sidecar;
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {  // A FIFO would block.
    file_.open(path, std::ios::binary);
    next_ = read_cue();
    after_next_ = read_cue();
  }
  if (next_) {
    track_.emplace(muxer, first.telemetry);
  }
}

std::optional<SidecarSubtitles::Cue> SidecarSubtitles::read_cue() {
  std::optional<Cue> cue = reader_.next_cue();
  while (cue && cue->is_damaged) {
    cue = reader_.next_cue();
  }
  return cue;
}

void SidecarSubtitles::copy_until(double time) {
  for (; track_ && next_; next_ = std::exchange(after_next_, read_cue())) {
    if (after_next_ && after_next_->start < next_->start) {
      continue;  // One of the two is out of order, and a cue that leaps ahead would bar all that follow it.
    }
    if (next_->start > time) {
      return;
    }
    const double end = std::min(next_->end.value_or(next_->start + kUsualSeconds), end_);
    track_->add(next_->start - start_, end - start_,
                after_next_ ? without_counter(next_->text) : without_cut_telemetry(next_->text));
  }
}

}  // namespace skysift::video
