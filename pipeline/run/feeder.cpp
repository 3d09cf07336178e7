#include "pipeline/run/feeder.h"

#include <spdlog/spdlog.h>

#include <cmath>
#include <utility>

namespace skysift {
namespace {

/// Containers round their times, some to a millisecond. A frame this near a boundary counts as on it.
constexpr double kTimeSlack = 0.0006;

/// After so many frames without a partner, a pair of cameras is taken to be out of step.
constexpr int kUnmatchedBeforeWarning = 200;

/// Negative before the start.
double seconds_into(const Selection& selection, double time) {
  return time + kTimeSlack - selection.start;
}

}  // namespace

void Feeder::receive(Frame frame) {
  unmatched_in_a_row_ = 0;
  if (source_->input().is_live) {
    if (is_selected(frame.info)) {
      engine_.submit({source_, std::make_shared<const Frame>(std::move(frame)), connection_});
    }
    return;
  }

  check_wanted(frame.info.time);
  if (seconds_into(source_->input().selection, frame.info.time) >= 0) {
    source_->coverage.add(frame.info);
  }
  for (SinkWorker& sink : sinks_) {
    sink.wait_for_room(*source_, stop_);
  }
  if (stop_.stop_requested() ||
      (is_selected(frame.info) &&
       !engine_.submit({source_, std::make_shared<const Frame>(std::move(frame))}))) {
    source_->report_stopped();
    throw ReadingEnded();
  }
}

void Feeder::check_wanted(double time) {
  const Selection& selection = source_->input().selection;
  if (source_->is_cancelled() || (selection.end && time + kTimeSlack >= *selection.end)) {
    throw ReadingEnded();
  }
}

void Feeder::unmatched(Side side, std::optional<double> time) {
  const Input& input = source_->input();
  if (input.is_live) {
    if (source_->stats().state == SourceStats::State::kRunning &&
        ++unmatched_in_a_row_ == kUnmatchedBeforeWarning) {
      damaged(input.path, "the two cameras' frames find no partners; see the options tolerance and offset");
    }
  } else if (time) {
    check_wanted(*time);
    if (stop_.stop_requested()) {
      source_->report_stopped();
      throw ReadingEnded();
    }
    if (input.selection.start > 0 && seconds_into(input.selection, *time) < 0) {
      return;
    }
  }
  source_->count_unmatched_frame(side);
}

bool Feeder::is_selected(const FrameInfo& frame) {
  const Selection& selection = source_->input().selection;
  const double elapsed = seconds_into(selection, frame.time);
  if (elapsed < 0) {
    return false;
  }
  const bool is_nth = in_range_++ % selection.every == 0;
  if (!selection.rate) {
    return is_nth;
  }
  const double interval = std::floor(elapsed * *selection.rate);
  return std::exchange(last_interval_, interval) != interval;
}

void Feeder::check_selection() {
  if (in_range_ == 0 && source_->status() == Status::kComplete) {
    source_->report_damage(
        source_->input().path,
        source_->stats().unmatched_frames() > 0
            ? "none of its frames has a partner; see the options align, offset and tolerance"
            : "it has no frame between the start and the end that were asked for");
  }
}

void Feeder::damaged(const std::filesystem::path& file, const std::string& cause) {
  source_->report_damage(file, cause);
}

void Feeder::connected() {
  spdlog::info("{}: connected to {}", source_->input().name, source_->input().path.string());
  if (std::exchange(has_connected_, true)) {
    source_->count_reconnect();
  }
  ++connection_;
  unmatched_in_a_row_ = 0;
  last_cause_.clear();
  source_->stats().state = SourceStats::State::kRunning;
}

void Feeder::disconnected(const std::string& cause) {
  engine_.submit({.source = source_, .frame = nullptr, .connection = connection_, .is_pause = true});
  source_->stats().state = SourceStats::State::kConnecting;
  source_->stats().set_problem(cause);
  if (std::exchange(last_cause_, cause) != cause) {  // A camera can be away for weeks.
    spdlog::warn("{}: {}; trying again", source_->input().name, cause);
  }
}

}  // namespace skysift
