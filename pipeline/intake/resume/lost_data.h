#pragma once

#include "pipeline/intake/resume/fingerprint.h"
#include "pipeline/intake/stamp.h"

namespace skysift {

/// An input as it was at one time.
struct InputVersion {
  const Stamp& stamp;
  const Stamp& right_stamp;  ///< Of a pair.
  const Fingerprint& print;  ///< Of both sides together.
};

/// Whether `input` lacks something that it had `earlier`, as when it was trimmed or a copy over it broke off.
/// Its results could then not be worked out again. A change to a file that `was_damaged` may be its repair.
bool has_lost_data(const Input& input, InputVersion now, InputVersion earlier, bool was_damaged);

}  // namespace skysift
