#include "pipeline/telemetry/sidecar_track.h"

#include <spdlog/spdlog.h>

#include <cmath>
#include <fstream>
#include <utility>

#include "pipeline/telemetry/srt_reader.h"
#include "pipeline/text/describe.h"

namespace skysift::telemetry {
namespace {

namespace fs = std::filesystem;

class SidecarTrack final : public Track {
 public:
  SidecarTrack(fs::path path, std::ifstream file, CoordinateOrder order, const ProblemHandler& on_damage)
      : path_(std::move(path)),
        file_(std::move(file)),
        reader_(file_, order,
                [this, on_damage](const std::string& cause) {
                  is_damaged_ = true;
                  on_damage(cause);
                }),
        next_(reader_.next()) {}

  /// Says why if it has none.
  [[nodiscard]] bool check_for_telemetry() const {
    if (!next_) {
      warn(reader_.cues() == 0 ? "it is empty" : "its subtitles are no telemetry in a known layout");
    }
    return next_.has_value();
  }

  void read_for(double time, Timeline& timeline) override {
    while (next_ && timeline.wants_more_for(time)) {
      timeline.add(take_next());
      timeline.forget_before(time);
    }
  }

  void finish(double last_time) override {
    constexpr double kUsualShortfall = 1.01;
    while (next_) {
      take_next();
    }
    if (reader_.is_cut_short()) {
      warn("its last cue is cut short");
    }
    if (first_start_ > kUsualShortfall || last_end_ + kUsualShortfall < last_time) {
      warn(fmt::format("its cues run from {:.1f} s to {:.1f} s, and the video from 0 to {:.1f} s",
                       first_start_, last_end_, last_time));
    }
  }

 private:
  Record take_next() {
    first_start_ = std::min(first_start_, next_->start);
    last_end_ = next_->end;
    return *std::exchange(next_, reader_.next());
  }

  void warn(std::string_view cause) const {
    if (!is_damaged_) {
      spdlog::warn("{}: {}", path_.string(), cause);
    }
  }

  fs::path path_;
  std::ifstream file_;
  bool is_damaged_ = false;
  SrtReader reader_;
  std::optional<Record> next_;
  double first_start_ = HUGE_VAL;
  double last_end_ = 0;
};

}  // namespace

std::unique_ptr<Track> open_sidecar(const fs::path& path, CoordinateOrder order,
                                    const ProblemHandler& on_damage) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {  // Opening a FIFO would block for ever.
    on_damage(error ? error.message() : "not a regular file");
    return nullptr;
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    on_damage(errno_text());
    return nullptr;
  }
  auto track = std::make_unique<SidecarTrack>(path, std::move(file), order, on_damage);
  return track->check_for_telemetry() ? std::move(track) : nullptr;
}

}  // namespace skysift::telemetry
