#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "pipeline/intake/resume/earlier_results.h"
#include "pipeline/intake/resume/ledger.h"
#include "pipeline/intake/skip_log.h"
#include "pipeline/run/runner.h"

namespace skysift {

struct IntakeSettings {
  const Graph& graph;
  std::filesystem::path out_dir;
  bool force = false;    ///< Do again what earlier runs have done.
  std::stop_token stop;  ///< The run's.
};

/// Ties inputs to whoever offered them.
struct Ticket {
  enum class State { kPending, kSettled, kWorthRetrying };

  std::stop_token cancel;
  /// Set for a watched input: the version that was found whole. No other is taken.
  std::optional<Stamp> stamp;
  std::atomic<State> state = State::kPending;
};

/// Hands inputs to the runner a few at a time, each under its name in the ledger, unless they are finished.
/// Thread-safe. It must outlive the runner's threads.
class Scheduler {
 public:
  Scheduler(const IntakeSettings& settings, Ledger& ledger, EarlierResults& earlier_results, Runner& runner,
            Monitor& monitor);

  void offer(Candidate candidate, std::shared_ptr<Ticket> ticket);

  /// Waits until the runner has all that was offered, or until the stop. The runner is not used afterwards.
  void finish();

  /// How many inputs have failed through a fault of their own, so that another try would end the same.
  [[nodiscard]] std::int64_t damaged_inputs() const { return damaged_inputs_; }

 private:
  struct Job {
    Candidate candidate;
    std::shared_ptr<Ticket> ticket;
  };

  void run();
  std::optional<std::vector<Job>> next_batch();
  void dispatch(const std::vector<Job>& jobs);
  std::optional<Request> examine(const Job& job);
  void follow(const Job& job, const Request& request, const Claim& claim);
  void start(const Job& job, const Request& request, const Claim& claim);
  void settle(const Job& job, const Stamp& stamp, const Claim& claim, const Outcome& outcome);
  void put_back(const Job& job);
  void fail(const Job& job, const std::string& cause, bool retry);
  /// Whether all that is left of a finished job is what subscribers have taken, and a restart relies on that.
  [[nodiscard]] bool needs_receipt(const Job& job) const { return !stores_ && job.ticket->stamp; }
  void count_waiting(const Job& job, int change);

  const std::string recipe_;
  const std::string first_sink_;
  const bool stores_;
  const bool publishes_;
  Ledger& ledger_;
  EarlierResults& earlier_results_;
  Runner& runner_;
  Monitor& monitor_;
  const std::stop_token stop_;
  std::atomic<std::int64_t> damaged_inputs_ = 0;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Job> waiting_;
  std::size_t under_way_ = 0;
  bool closing_ = false;

  // These belong to the thread.
  std::deque<Job> deferred_;  ///< Their names are in use.
  Monitor::Clock::time_point next_retry_;
  bool told_of_other_process_ = false;
  SkipLog skips_;
  std::jthread thread_;
};

}  // namespace skysift
