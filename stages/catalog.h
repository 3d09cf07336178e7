#pragma once

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"

namespace skysift {

/// Every type of stage, running on `kernels`, which must outlive the catalog.
StageCatalog make_stage_catalog(const Kernels& kernels);

}  // namespace skysift
