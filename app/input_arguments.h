#pragma once

#include <map>
#include <string>
#include <vector>

#include "pipeline/graph/source_spec.h"

namespace skysift {

/// What the command line says of the sources.
struct InputArguments {
  std::vector<std::string> locations;  ///< The INPUTs: paths and URLs.
  bool watch = false;
  std::map<std::string, std::string> settings;  ///< Options of a source, such as `start`, for all of them.
};

/// Replaces the graph's sources with the INPUTs, if there are any, and gives every source the options.
void apply_inputs(const InputArguments& arguments, GraphSpec& graph);

/// Gives cameras that are INPUTs, and have no login, that in SKYSIFT_RTSP_USER and SKYSIFT_RTSP_PASSWORD.
/// Other users of the machine can read a command line, but not the environment.
std::vector<SourceSpec> with_login_from_environment(std::vector<SourceSpec> sources,
                                                    const InputArguments& arguments);

}  // namespace skysift
