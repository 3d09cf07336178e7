#pragma once

#include "pipeline/graph/sink.h"

namespace skysift {

/// Publishes messages. Files wait for subscribers and go at their pace; cameras never wait.
SinkType zeromq_sink_type();

}  // namespace skysift
