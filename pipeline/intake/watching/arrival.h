#pragma once

#include <chrono>
#include <memory>
#include <stop_token>

#include "pipeline/intake/scheduler.h"

namespace skysift {

/// A watched video or folder of stills, from its first sighting until it is done. Its end cancels its run.
class Arrival {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  Arrival() = default;
  ~Arrival() { cancel_.request_stop(); }
  Arrival(const Arrival&) = delete;
  Arrival& operator=(const Arrival&) = delete;

  /// Takes note of how the input is now. Returns whether it has been at rest for long enough to be offered.
  bool observe(const Stamp& stamp, Seconds rest);

  /// Offers it, unless it seems to be still on its way.
  void offer_if_whole(Candidate candidate, const SourceSpec& source, Scheduler& scheduler,
                      const std::stop_token& stop);

  /// Whether there is nothing to do until it changes.
  [[nodiscard]] bool is_settled() const { return phase_ == Phase::kSettled; }
  [[nodiscard]] bool is_offered() const { return phase_ == Phase::kOffered; }

 private:
  enum class Phase : std::uint8_t { kNew, kResting, kHeldBack, kOffered, kSettled };

  void collect_outcome(Seconds rest);
  bool holds_back(const Candidate& candidate, const SourceSpec& source, const std::stop_token& stop);
  void rest_for(Seconds time);

  Stamp stamp_;
  Clock::time_point due_;
  std::shared_ptr<Ticket> ticket_;
  std::stop_source cancel_{std::nostopstate};
  Phase phase_ = Phase::kNew;
  std::uint8_t failures_ = 0;
  bool told_of_writer_ = false;
};

/// Waits until a watcher's next look: the longer, the more time it has `spent` on the last.
void pause_after_round(const SourceSpec& source, Arrival::Seconds spent, const std::stop_token& stop);

}  // namespace skysift
