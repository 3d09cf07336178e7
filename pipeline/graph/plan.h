#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "pipeline/graph/graph.h"

namespace skysift {

/// A graph made ready for frames of one format: each stage's shapes, and its place in an arena of device
/// memory.
///
/// Offsets are for a batch of one frame. For `batch_frames` frames, every part is that many times as long.
/// A batch is of one pass, so each pass has the whole arena.
struct Plan {
  struct Step {
    StagePlan stage;
    std::size_t output = 0;
    std::optional<std::size_t> previous;  ///< The outputs for the frames before, if a stage reads them.
    std::optional<std::size_t> download;  ///< In staging memory, if the host reads the output.
    std::size_t pass = 0;
  };

  struct Pass {
    std::size_t scratch = 0;  ///< Shared by all stages, which run one after the other.
    std::size_t scratch_bytes = 0;
    int batch_frames = 1;
  };

  PictureFormat format;
  std::vector<Step> steps;  ///< One for each of the graph's stages.
  std::vector<Pass> passes;
  std::size_t arena_bytes = 0;
  std::size_t staging_bytes = 0;
};

/// A batch of more frames of this size is no faster. Memory or the device may allow fewer.
std::size_t useful_batch_frames(Size size);

/// Throws Error, with the name of the stage or sink that cannot take such frames.
Plan make_plan(const Graph& graph, const PictureFormat& format, Device& device);

}  // namespace skysift
