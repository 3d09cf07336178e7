#pragma once

#include <filesystem>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "pipeline/graph/graph.h"
#include "pipeline/run/progress.h"
#include "pipeline/sources/decoder.h"
#include "pipeline/sources/inputs.h"

namespace skysift {

struct Job {
  const Graph& graph;
  Device& device;
  DecodingHardware* hardware;  ///< Null to decode in software.
  int hardware_sessions;       ///< The most at once.
  std::span<const Input> inputs;
  std::filesystem::path out_dir;
  std::stop_token stop;  ///< Ends the reading. What has been read still goes to the sinks.
};

/// Runs the graph over all inputs, and returns the sinks' words on where the results are.
/// An input's failure is logged and counted in `progress`; any other failure throws.
std::vector<std::string> run_job(const Job& job, Progress& progress);

}  // namespace skysift
