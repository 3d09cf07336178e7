#pragma once

#include "pipeline/graph/stage.h"

namespace skysift {

/// The `enqueue` of a stage whose output is its first input, byte for byte. A plan gives such a stage its
/// input's memory where it can, and then nothing is copied.
struct PassOn {
  void operator()(const Batch& batch, Queue& queue) const {
    const PortData& in = batch.inputs[0];
    if (in.memory[0] != batch.output.memory[0]) {
      queue.copy(batch.output.memory[0], in.memory[0], batch.frames * in.port->bytes());
    }
  }
};

}  // namespace skysift
