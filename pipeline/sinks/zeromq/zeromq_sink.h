#pragma once

#include "pipeline/graph/sink.h"

namespace skysift {

/// Publishes messages. It waits for subscribers and goes at their pace, so that they lose nothing.
SinkType zeromq_sink_type();

}  // namespace skysift
