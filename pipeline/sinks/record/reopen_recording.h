#pragma once

#include "pipeline/core/message.h"
#include "pipeline/storage/atomic_file.h"

namespace skysift {

/// Starts `file` with the frames of the recording that it is to replace. Throws Error unless that one ends
/// with `earlier`.
void reopen_recording(AtomicFile& file, const SourceEnd& earlier);

}  // namespace skysift
