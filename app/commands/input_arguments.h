#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "pipeline/graph/source_spec.h"
#include "pipeline/graph/stage.h"

namespace skysift {

/// What the command line says of the sources.
struct InputArguments {
  std::vector<std::string> locations;                      ///< The INPUTs: paths and URLs.
  std::vector<std::pair<std::string, std::string>> pairs;  ///< The same, as left and right.
  bool watch = false;
  std::map<std::string, std::string> settings;  ///< Options of a source, such as `start`, for all of them.

  [[nodiscard]] bool replace_sources() const { return !locations.empty() || !pairs.empty(); }
};

/// Replaces the graph's sources with the INPUTs, if there are any, and gives every source the options.
void apply_inputs(const InputArguments& arguments, GraphSpec& graph);

/// Gives one or two files to every stage that takes a calibration. Throws UsageError if there is none.
void apply_calibration(const std::vector<std::string>& files, const StageCatalog& catalog, GraphSpec& graph);

/// Gives cameras that are INPUTs, and have no login, that in SKYSIFT_RTSP_USER and SKYSIFT_RTSP_PASSWORD.
/// Other users of the machine can read a command line, but not the environment.
std::vector<SourceSpec> with_login_from_environment(std::vector<SourceSpec> sources,
                                                    const InputArguments& arguments);

}  // namespace skysift
