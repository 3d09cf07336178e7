#pragma once

#include "stages/retarget/coherent/cells.h"

// The loops of coherent seams that are compiled for each instruction set.

namespace skysift::retarget {

/// Measures a row of cells.
void measure_row(const CoherentSeams& op, int frame, int row);

/// Extends the seams whose totals are `above` by a row that begins at `cell`. It may read and write up to a
/// multiple of kCellPadding.
void sweep_row(const Workspace& work, int cell, int columns, const float* above, float* totals,
               std::int8_t* steps);

/// Fills a row of the SourceMap, once its cells are placed.
void map_row(const CoherentSeams& op, const Grid& grid, int frame, int row);

}  // namespace skysift::retarget
