#pragma once

#include <vector>

#include "pipeline/graph/sink.h"

namespace skysift {

/// Every type of sink.
const std::vector<SinkType>& sink_catalog();

}  // namespace skysift
