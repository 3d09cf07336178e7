#pragma once

#include <filesystem>
#include <span>
#include <stop_token>

#include "pipeline/run/runner.h"

namespace skysift {

struct IntakeSettings {
  const Graph& graph;
  std::filesystem::path out_dir;
  bool force = false;  ///< Do again what earlier runs have done.
};

/// Decides which files go to the runner, and under what names. Thread-safe. It must outlive `Runner::finish`.
class Intake {
 public:
  Intake(IntakeSettings settings, Runner& runner, Monitor& monitor);

  /// Queues what is at the sources' paths now, and returns.
  void take_once(std::span<const SourceSpec> sources, const std::stop_token& cancel);

  /// Queues the files of a directory as they arrive, until `cancel`.
  void watch(const SourceSpec& source, const std::stop_token& cancel);

 private:
  IntakeSettings settings_;
  Runner& runner_;
  Monitor& monitor_;
};

}  // namespace skysift
