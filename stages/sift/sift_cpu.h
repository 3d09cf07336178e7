#pragma once

#include "stages/sift/sift.h"

// The vectorised steps of SIFT on the CPU.

namespace skysift::sift {

/// Makes one octave's stored layers and the next one's base, and adds its candidates to the list.
void detect_on_cpu(const Sift& op, int frame, int octave);

/// `index` counts selected candidates.
void orient_on_cpu(const Sift& op, int frame, int index);

/// `index` counts keypoints.
void describe_on_cpu(const Sift& op, int frame, int index);

}  // namespace skysift::sift
