#pragma once

#include <cstddef>
#include <span>

#include "pipeline/graph/plan.h"

namespace skysift {

/// A device's memory, seen as the places that a plan gives to the stages of one pass.
struct Arena {
  const Graph& graph;
  const Plan& plan;
  std::byte* memory;
  int capacity;  ///< In frames.

  /// A stage's output for each frame, at one of its step's offsets.
  [[nodiscard]] PortData at(std::size_t stage, std::size_t offset) const;
  [[nodiscard]] PortData output(std::size_t stage) const { return at(stage, plan.steps[stage].output); }
  [[nodiscard]] PortData previous(std::size_t stage) const {
    return at(stage, plan.steps[stage].previous.value());
  }

  /// The lists have an entry for each frame of the batch, as in Batch.
  void enqueue(std::size_t stage, std::span<const std::byte* const> pictures,
               std::span<const SourceState> states, std::span<const Direction> directions,
               Queue& queue) const;
};

}  // namespace skysift
