#pragma once

#include "pipeline/graph/sink.h"

namespace skysift {

/// Writes a file's messages to OUT/SOURCE.msgpack, which appears only once it has ended, and a camera's in
/// segments under OUT/NAME/.
SinkType record_sink_type();

}  // namespace skysift
