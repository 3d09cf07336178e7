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
};

}  // namespace skysift
