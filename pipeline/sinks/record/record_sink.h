#pragma once

#include "pipeline/graph/sink.h"

namespace skysift {

/// Writes each source's messages to OUT/SOURCE.msgpack, which appears only once the source has ended.
SinkType record_sink_type();

}  // namespace skysift
