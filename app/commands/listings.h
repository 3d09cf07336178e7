#pragma once

#include <string>
#include <vector>

#include "pipeline/graph/spec.h"

// The commands that describe things. They print on standard output, and throw UsageError.

namespace skysift {

/// `skysift check`: the graph's stages in running order, with their arrays for frames of 1920x1080.
void print_checked_graph(GraphSpec spec, const std::vector<std::string>& calibration);

/// `skysift stages`: every type of stage and sink, or only `type` if that is not empty.
void print_types(const std::string& type);

/// All that print_types takes.
std::vector<std::string> type_names();

/// `skysift info`.
void print_info();

}  // namespace skysift
