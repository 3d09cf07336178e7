#pragma once

#include <memory>
#include <optional>

#include "pipeline/run/source_run.h"
#include "pipeline/sources/reader.h"

namespace skysift {

/// A source's next frame or, without one, its end.
struct WorkItem {
  std::shared_ptr<SourceRun> source;
  std::optional<Frame> frame;
  std::int64_t connection = 0;  ///< A camera's frame has no previous one from another connection.

  [[nodiscard]] std::size_t bytes() const { return frame ? frame->picture.format.bytes() : 0; }
};

}  // namespace skysift
