#include "pipeline/run/source_run.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>

#include "pipeline/text/describe.h"

namespace skysift {
namespace {

/// A video that is damaged throughout would otherwise flood the log. Every bad still is named.
constexpr int kDamagesLoggedInFull = 5;
constexpr std::chrono::minutes kDamageLogInterval{1};

}  // namespace

bool may_pass(const std::string& problem) {
  constexpr std::array kErrors{EIO, ESTALE, ETIMEDOUT, ENOTCONN, EHOSTDOWN, EMFILE, ENFILE, ENOMEM};
  return problem.ends_with(std::bad_alloc().what()) || problem.find("out of memory") != std::string::npos ||
         std::ranges::any_of(kErrors, [&](int error) { return problem.ends_with(errno_text(error)); });
}

SourceRun::SourceRun(Input input, Monitor& monitor, OutcomeHandler on_outcome)
    : input_(std::move(input)),
      monitor_(monitor),
      on_outcome_(std::move(on_outcome)),
      stats_(std::make_shared<SourceStats>(input_.name, input_.is_live)) {
  monitor_.add_source(stats_);
}

SourceRun::~SourceRun() {
  const Outcome outcome{status(),          frames(), failed_sinks_ > 0,
                        stats_->problem(), taken_,   std::move(coverage)};
  if (on_outcome_) {
    on_outcome_(input_, outcome);
  }
  using enum SourceStats::State;
  if (!input_.is_live && (damages_ > 0 || outcome.sink_failed)) {
    stats_->state = kFailed;
    ++monitor_.failed;
  } else if (stopped_) {
    stats_->state = kStopped;
  } else {
    stats_->state = kComplete;
    ++monitor_.complete;
  }
  monitor_.done_work += static_cast<double>(input_.bytes) - work_counted_;
  monitor_.retire_source(stats_);

  if (!is_logged) {
    return;
  }
  if (stats_->unmatched_frames() > 0) {
    spdlog::warn("{}: {} left and {} right frames had no partner, and were left out", input_.name,
                 stats_->unmatched_left.load(), stats_->unmatched_right.load());
  }
  if (input_.is_live) {
    spdlog::info("{}: stopped after {} frames, with {} dropped and {} reconnects", input_.name,
                 outcome.frames, stats_->dropped_frames.load(), stats_->reconnects.load());
  } else if (outcome.frames > 0 && !outcome.sink_failed) {
    spdlog::info("{}: {}, {} frame{}", input_.name, to_string(outcome.status), outcome.frames,
                 outcome.frames == 1 ? "" : "s");
  }
}

void SourceRun::report_damage(const std::filesystem::path& file, const std::string& cause) {
  if (input_.is_live || !may_pass(stats_->problem())) {
    stats_->set_problem(cause);
  }
  const std::string subject = input_.is_live ? input_.name : file.string();
  const std::int64_t count = ++damages_;
  if (!is_logged) {
    return;
  }
  const Monitor::Clock::time_point now = Monitor::Clock::now();
  if (count <= kDamagesLoggedInFull || !input_.stills.empty()) {
    spdlog::error("{}: {}", subject, cause);
  } else if (count == kDamagesLoggedInFull + 1 || now - damage_logged_.load() > kDamageLogInterval) {
    damage_logged_ = now;
    spdlog::error("{}: {} (error {} of this source; at most one a minute is listed)", subject, cause, count);
  }
}

int SourceRun::report_sink_failure(const std::string& sink, const std::string& cause) {
  const std::string problem = fmt::format("sink \"{}\": {}", sink, cause);
  stats_->set_problem(problem);
  spdlog::error("{}: {}", input_.is_live ? input_.name : input_.path.string(), problem);
  return ++failed_sinks_;
}

Status SourceRun::status() const {
  if (stopped_) {
    return Status::kStopped;
  }
  return damages_ > 0 ? Status::kDamaged : Status::kComplete;
}

void SourceRun::count_frame(const FrameInfo& frame) {
  ++monitor_.frames;
  ++stats_->frames;
  if (const std::int64_t expected = expected_frames_; expected > 0) {
    const double share = std::min(static_cast<double>(frame.index + 1) / static_cast<double>(expected), 1.0);
    const double work = share * static_cast<double>(input_.bytes);
    monitor_.done_work += work - std::exchange(work_counted_, work);
  }
}

void SourceRun::count_dropped_frame() {
  ++monitor_.dropped_frames;
  ++stats_->dropped_frames;
}

void SourceRun::count_dropped_message() {
  ++monitor_.dropped_messages;
  ++stats_->dropped_messages;
}

void SourceRun::count_unmatched_frame(Side side) {
  ++monitor_.unmatched_frames;
  ++(side == Side::kLeft ? stats_->unmatched_left : stats_->unmatched_right);
}

void SourceRun::count_reconnect() {
  ++monitor_.reconnects;
  ++stats_->reconnects;
}

}  // namespace skysift
