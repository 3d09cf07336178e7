#pragma once

#include "pipeline/storage/atomic_file.h"

namespace skysift {

/// Cuts an abandoned segment after its last whole message, gives it its ends and commits it. Returns false,
/// and does none of that, if it has no whole message. Throws Error.
bool mend_recording(AtomicFile& segment);

}  // namespace skysift
