#pragma once

#include "pipeline/storage/atomic_file.h"

namespace skysift::video {

/// Makes and commits the MP4 of an abandoned journal. Returns false, and makes none, if that has no whole
/// picture. Throws Error.
bool mend_video(const AtomicFile& journal);

}  // namespace skysift::video
