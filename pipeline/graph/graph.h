#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/graph/sink.h"
#include "pipeline/graph/source_spec.h"
#include "pipeline/graph/spec.h"
#include "pipeline/graph/stage.h"

namespace skysift {

/// A checked graph, for frames of any format. It points into the catalogs that it was resolved with.
struct Graph {
  struct Input {
    std::size_t stage = 0;  ///< Index into `stages`; always that of an earlier stage.
    bool previous = false;  ///< Takes the output for the source's previous frame.
  };

  struct Stage {
    std::string name;
    const StageType* type = nullptr;
    Options options;
    std::vector<Input> inputs;
    Kind kind;
    int history = 0;             ///< How many earlier frames its output needs. Until then it sends nothing.
    std::size_t pass = 0;        ///< Index into `passes`.
    std::string added_for = {};  ///< The sink that asked for it, unless it was written.
  };

  /// Stages that run together. The first pass runs on every frame. Each further one runs on the frames that
  /// its directed stage, which looks ahead, lets through.
  struct Pass {
    std::vector<std::size_t> stages;
    std::size_t directed = 0;
  };

  struct Sink {
    std::string name;
    const SinkType* type = nullptr;
    Options options;
    std::vector<std::size_t> stages;
    std::optional<CameraAddress> server = {};  ///< From the option `url`.
    std::vector<std::size_t> written = {};     ///< Its inputs, as indices into the graph's `written`.

    [[nodiscard]] bool stores() const { return type->stores && !server; }
  };

  const StageCatalog* catalog = nullptr;
  std::vector<SourceSpec> sources;
  std::vector<Stage> stages;  ///< In running order, with the conversions called `frame` included.
  /// The stages as the user gave them: with `frame`, in no order, and without any that skysift adds.
  std::vector<Stage> written;
  std::vector<Pass> passes;
  std::vector<Sink> sinks;
  std::vector<std::string> unused;  ///< Stages that were left out because no sink needs them.
  bool needs_color = false;         ///< If false, decoders may drop the chroma.
  bool needs_depth = false;         ///< If false, no result has more than 8 bits of a picture.
};

/// Checks names, types, options, kinds and cycles. Throws UsageError: "graph.yaml:14: stage "blur": cause".
Graph resolve_graph(const GraphSpec& spec, const StageCatalog& stages, std::span<const SinkType> sinks);

}  // namespace skysift
