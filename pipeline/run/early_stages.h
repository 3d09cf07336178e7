#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "pipeline/graph/plan.h"
#include "pipeline/sources/condenser.h"

namespace skysift {

/// The stages whose output depends on one frame alone, so that they can run before that frame's turn.
struct EarlyStages {
  EarlyStages(const Graph& graph, const Plan& plan);

  std::vector<bool> is_early;  ///< By stage.
  /// By stage: where a condensed picture holds its output, if a sink or another stage still needs that.
  std::vector<std::optional<std::size_t>> offsets;
  std::size_t bytes = 0;  ///< Of a condensed picture.
};

/// Null if the graph needs the pictures themselves, or results that are not much smaller.
std::unique_ptr<Condenser> make_condenser(const Graph& graph, const PictureStore& store,
                                          const PictureFormat& format);

}  // namespace skysift
