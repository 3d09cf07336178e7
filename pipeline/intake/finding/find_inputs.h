#pragma once

#include <deque>
#include <span>

#include "pipeline/intake/candidate.h"

namespace skysift {

/// Finds the sources among files and directories, in the order given and then in natural order.
///
/// Directories are searched recursively, and what is reached twice is taken once. Sources that would share a
/// name get as many of their parent folders before it as tell them apart.
std::deque<Candidate> find_inputs(std::span<const SourceSpec> sources, const std::filesystem::path& out_dir);

}  // namespace skysift
