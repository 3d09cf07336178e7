#pragma once

#include "pipeline/graph/sink.h"

namespace skysift {

/// Writes each image as a file of its own, below OUT/SOURCE.SINK.images/STAGE.
SinkType images_sink_type();

}  // namespace skysift
