#pragma once

#include <string>
#include <vector>

#include "app/backend.h"
#include "pipeline/core/provenance.h"
#include "pipeline/graph/graph.h"
#include "pipeline/run/source_stats.h"

namespace skysift::http {

/// Turns a snapshot of an image, and perhaps of its features, into a JPEG, with the catalog's stages on the
/// CPU.
class Painter {
 public:
  /// `scale` keeps a source's colours steady from one picture to the next. It is null at first.
  [[nodiscard]] std::string paint(const Snapshot& snapshot, const ColorTags& color, int max_side,
                                  Buffer& scale) const;

 private:
  using Output = Snapshot::Output;

  [[nodiscard]] Output to_image(const Output& output, Buffer& scale) const;
  [[nodiscard]] Output yuv_to_image(const Output& planes) const;
  [[nodiscard]] Output run_stage(const StageInFront& stage, const std::vector<const Output*>& inputs,
                                 Buffer* state = nullptr) const;
  /// `batch` has its inputs.
  [[nodiscard]] Output run_plan(const StagePlan& plan, Batch batch) const;

  const Backend cpu_ = open_cpu_backend();
};

}  // namespace skysift::http
