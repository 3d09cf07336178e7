#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "pipeline/intake/intake.h"
#include "pipeline/run/runner.h"
#include "pipeline/service/segment_keeper.h"
#include "pipeline/sinks/record/segment_expiry.h"

namespace skysift {

inline constexpr int kMaxEndlessSources = 1000;

/// A graph at work on its sources, which can be added and removed while it runs. Thread-safe.
class Service {
 public:
  /// Opens the sinks. Throws UsageError or Error if one cannot be opened.
  Service(const RunnerSettings& settings, bool force, Monitor& monitor);
  ~Service();
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  /// Starts the shard's share of the sources. Throws UsageError, and starts none, if a name is taken, there
  /// would be too many, or a sink cannot take one; throws Error if the service is ending.
  void add(std::span<const SourceSpec> given, const Shard& shard = {});

  /// Stops the source; files of it that are not finished end as `stopped`. False if there is none of that
  /// name.
  bool remove(const std::string& name);

  /// By name.
  [[nodiscard]] std::vector<SourceSpec> sources() const;

  /// From `run` until a stop is asked for.
  [[nodiscard]] bool is_ready() const { return running_ && !stop_.stop_requested(); }

  /// Waits until the files are done or, if `endless`, until the stop. Returns where the results are.
  /// Throws what made the run fail.
  std::vector<std::string> run(bool endless);

  /// How many inputs have failed through a fault of their own, so that another try would end the same.
  [[nodiscard]] std::int64_t damaged_inputs() const;

 private:
  struct Entry {
    SourceSpec spec;
    std::stop_source cancel;
    std::jthread thread;  ///< Of a camera or a watched directory.
  };

  void follow(const SourceSpec& source, const Shard& shard, const std::stop_token& cancel);
  void end_sources();

  const Graph& graph_;
  std::stop_source stop_;
  std::optional<Intake> intake_;  ///< Outlives the runner, which tells it of outcomes.
  Runner runner_;
  SegmentKeeper keeper_;
  std::optional<SegmentExpiry> expiry_;
  std::atomic<bool> running_ = false;
  std::atomic<bool> failed_ = false;
  std::mutex
      change_mutex_;  ///< Held throughout a change, so that a name is free only once its source has ended.
  bool ending_ = false;
  mutable std::mutex entries_mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace skysift
