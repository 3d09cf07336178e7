#pragma once

#include <cstddef>

#include "pipeline/intake/candidate.h"
#include "pipeline/intake/resume/fingerprint.h"

namespace skysift {

/// If a folder has the stills that it had `earlier`, unchanged, and new ones only after them: how many those
/// are. Otherwise 0, as for a pair, or if only a part of the folder is taken.
std::size_t count_unchanged_stills(const Candidate& folder, const Fingerprint& earlier,
                                   const Stamp& earlier_stamp);

}  // namespace skysift
