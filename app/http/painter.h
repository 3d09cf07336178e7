#pragma once

#include <string>
#include <vector>

#include "app/backend.h"
#include "pipeline/graph/graph.h"
#include "pipeline/run/source_stats.h"

namespace skysift::http {

/// The image that the first sift stage reads, and that stage; or else the graph's first image alone.
std::vector<std::size_t> stages_to_preview(const Graph& graph);

/// Turns a snapshot of those stages into a JPEG, with the stages `resize` and `draw` on the CPU.
class Painter {
 public:
  [[nodiscard]] std::string paint(const Snapshot& snapshot, int max_side) const;

 private:
  using Output = Snapshot::Output;

  [[nodiscard]] Output run_stage(const std::string& type, const std::string& option, int value,
                                 const std::vector<const Output*>& inputs) const;

  const Backend cpu_ = open_cpu_backend();
};

}  // namespace skysift::http
