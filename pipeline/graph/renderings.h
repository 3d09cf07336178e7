#pragma once

#include "pipeline/core/provenance.h"
#include "pipeline/graph/graph.h"
#include "pipeline/graph/viewable.h"

namespace skysift {

/// Whether a stage's output is a field, or is made from one. Its colours then stand for numbers, and what the
/// source says of its own does not apply.
inline bool is_rendering(const Graph& graph, std::size_t stage) {
  const Graph::Stage& last = graph.stages[stage];
  return is_field(last.kind) || (!last.inputs.empty() && is_rendering(graph, last.inputs.front().stage));
}

/// What is known of the colours in an image of a frame.
inline ColorTags colors_of(const FrameInfo& frame, bool is_rendering = false) {
  return is_rendering || !frame.provenance ? ColorTags() : frame.provenance->color;
}

}  // namespace skysift
