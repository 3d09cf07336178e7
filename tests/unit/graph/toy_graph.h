#pragma once

#include <string>
#include <utility>
#include <vector>

#include "pipeline/graph/graph.h"

namespace skysift {

/// A graph over a made-up catalog. Each call writes the next line of an imagined "graph.yaml".
///
/// Stages: grayscale, shrink (any image; width or max_side), detect (gray to points), pair (two of points),
/// blend (two gray images). Sinks: store (one per graph) and send.
class ToyGraph {
 public:
  using Names = std::vector<std::string>;
  using Settings = std::vector<std::pair<std::string, std::string>>;

  ToyGraph& source(const std::string& name, const Settings& settings);
  ToyGraph& stage(const std::string& name, const std::string& type, const Names& inputs,
                  const Settings& settings = {});
  ToyGraph& sink(const std::string& name, const std::string& type, const Names& inputs,
                 const Settings& settings = {});

  [[nodiscard]] Graph resolve() const;
  /// Why `resolve` fails.
  [[nodiscard]] std::string error() const;

  GraphSpec spec{.origin = "graph.yaml", .sources = {}, .stages = {}, .sinks = {}};

 private:
  NodeSpec next_line(const std::string& name, const std::string& type, const Names& inputs,
                     const Settings& settings);

  int line_ = 0;
};

ToyGraph::Names stage_names(const Graph& graph);

}  // namespace skysift
