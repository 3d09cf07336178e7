#pragma once

#include <mutex>
#include <span>
#include <stop_token>

#include "pipeline/intake/finding/shard.h"
#include "pipeline/intake/resume/earlier_results.h"
#include "pipeline/intake/resume/ledger.h"
#include "pipeline/intake/scheduler.h"
#include "pipeline/run/runner.h"

namespace skysift {

/// Decides which files go to the runner, and under what names. Thread-safe. It must outlive the runner.
class Intake {
 public:
  Intake(IntakeSettings settings, Runner& runner, Monitor& monitor);

  /// Call it for all sources, cameras too, before they start. Throws Error if the state cannot be opened.
  void prepare(std::span<const SourceSpec> sources);

  /// Queues the shard's share of what is at the sources' paths now, and returns.
  void take_once(std::span<const SourceSpec> sources, const Shard& shard, const std::stop_token& cancel);

  /// Queues the files of a directory as they arrive, until `cancel`. A directory that is missing is waited
  /// for.
  void watch(const SourceSpec& source, const Shard& shard, const std::stop_token& cancel);

  /// Waits until the runner has all that is queued, or until the stop. Call it before `Runner::finish`.
  void finish() { scheduler_.finish(); }

  [[nodiscard]] std::int64_t damaged_inputs() const { return scheduler_.damaged_inputs(); }

 private:
  void open_ledger();

  const IntakeSettings settings_;
  EarlierResults earlier_results_;
  Ledger ledger_;
  std::mutex mutex_;
  bool ledger_is_open_ = false;
  Scheduler scheduler_;
};

}  // namespace skysift
