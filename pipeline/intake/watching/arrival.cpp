#include "pipeline/intake/watching/arrival.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "pipeline/intake/wholeness.h"
#include "pipeline/threads/pause.h"

namespace skysift {
namespace {

/// The first retry comes after this many times the rest. Each further one takes twice as long, up to a limit.
constexpr int kRestsBeforeRetry = 5;
constexpr int kMaxDoublings = 6;

}  // namespace

bool Arrival::observe(const Stamp& stamp, Seconds rest) {
  // New permissions are no reason to break off a run. They are looked into once it is over.
  const bool has_changed = phase_ == Phase::kOffered ? !stamp.has_data_of(stamp_) : stamp != stamp_;
  if (has_changed || phase_ == Phase::kNew) {
    cancel_.request_stop();
    stamp_ = stamp;
    phase_ = Phase::kResting;
    failures_ = 0;
    rest_for(rest);
    return false;
  }
  if (phase_ == Phase::kOffered) {
    collect_outcome(rest);
    return false;
  }
  return phase_ != Phase::kSettled && Clock::now() >= due_;
}

void Arrival::collect_outcome(Seconds rest) {
  const Ticket::State state = ticket_->state;
  if (state == Ticket::State::kPending) {
    return;
  }
  ticket_ = nullptr;
  cancel_ = std::stop_source(std::nostopstate);
  if (state == Ticket::State::kSettled) {
    phase_ = Phase::kSettled;
  } else {
    phase_ = Phase::kHeldBack;
    rest_for(rest * (kRestsBeforeRetry << failures_));
    failures_ = std::min(failures_ + 1, kMaxDoublings);
  }
}

void Arrival::offer_if_whole(Candidate candidate, const SourceSpec& source, Scheduler& scheduler,
                             const std::stop_token& stop) {
  if (phase_ == Phase::kResting && holds_back(candidate, source, stop)) {
    return;
  }
  phase_ = Phase::kOffered;
  told_of_writer_ = false;
  cancel_ = std::stop_source();
  ticket_ = std::make_shared<Ticket>();
  ticket_->cancel = cancel_.get_token();
  ticket_->stamp = stamp_;
  scheduler.offer(std::move(candidate), ticket_);
}

bool Arrival::holds_back(const Candidate& candidate, const SourceSpec& source, const std::stop_token& stop) {
  std::vector<std::filesystem::path> files = candidate.input().stills;
  if (files.empty()) {
    files = {candidate.path()};
  }
  std::ranges::copy(candidate.companions(), std::back_inserter(files));
  if (const auto written = std::ranges::find_if(files, is_open_for_writing); written != files.end()) {
    if (!std::exchange(told_of_writer_, true)) {
      spdlog::info("{}: waiting, since it is open for writing", written->string());
    }
    rest_for(Seconds(source.settle));
    return true;
  }

  std::erase(files, candidate.sidecar_path());
  Seconds wait(0);
  for (const std::filesystem::path& file : files) {
    const Seconds left = Seconds(source.patience) - std::max(stamp_at(file).age(), Seconds(0));
    if (left <= wait || stop.stop_requested()) {
      continue;
    }
    if (const std::optional<std::string> sign = sign_of_shortfall(file, stop)) {
      spdlog::info("{}: waiting up to {:.0f} s for the rest of it: {}", file.string(), left.count(), *sign);
      wait = left;
      phase_ = Phase::kHeldBack;
    }
  }
  rest_for(wait);
  return phase_ == Phase::kHeldBack || stop.stop_requested();
}

void Arrival::rest_for(Seconds time) {
  due_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(time);
}

void pause_after_round(const SourceSpec& source, Arrival::Seconds spent, const std::stop_token& stop) {
  constexpr int kPausePerRound = 20;
  constexpr Arrival::Seconds kLongestPause{60};
  pause_for(std::max(Arrival::Seconds(source.settle / 4), std::min(spent * kPausePerRound, kLongestPause)),
            stop);
}

}  // namespace skysift
