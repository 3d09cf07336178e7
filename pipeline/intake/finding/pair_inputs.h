#pragma once

#include <deque>

#include "pipeline/intake/candidate.h"

namespace skysift {

/// Makes pairs of what was found at the two paths of `pair`. Subfolders go together by their names.
/// Each result is a left input with its right side, or has a problem, such as that it has no partner.
std::deque<Candidate> pair_inputs(const SourceSpec& pair, std::deque<Candidate> left,
                                  std::deque<Candidate> right);

}  // namespace skysift
