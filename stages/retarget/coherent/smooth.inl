// Turns the steps and kinks that seams leave into gentle bends. Each row keeps its sum. See team.inl.

struct SmoothShared {
  Sums<2> sums;
  float links[kMaxGridSide + 1];  ///< How freely strain flows between a column and the one before it.
  float pivots[kMaxGridSide];     ///< Reciprocals, of the elimination that all rows share.
  Band<float> rows;
};

/// Strain flows freely between columns that are like what the seams had to cross anyway, and not at all into
/// one with a subject that stands far above that. All rows get the same links, or they would shear.
TEAM void link_columns(const Grid& grid, const Task& task, const Workspace& work, SmoothShared& shared) {
  constexpr float kWallRatio = 6;
  constexpr float kReach = 1.0F / 20;  // Of the width, where the flow is free.
  sum_cells(grid.size(), shared.sums, [&](int x, int y, float* sums) {
    const int cell = y * grid.columns + x;
    const float energy = work.costs.at(cell).energy[kUp];
    sums[0] += energy * energy;
    sums[1] += Min(energy, 1000.0F) * work.taken[cell];  // Some seams may have to cross the mask.
  });
  const auto rows = static_cast<float>(grid.rows);
  const float wall = kWallRatio * shared.sums.totals[1] / (Max(task.total, 1.0F) * rows) + kLeastEnergy;
  const float reach = kReach * static_cast<float>(grid.columns);
  together(grid.columns + 1, [&](int x) {
    float openness = 0;
    if (x > 0 && x < grid.columns) {
      const float energy = Sqrt(Max(shared.sums.parts[x - 1][0], shared.sums.parts[x][0]) / rows);
      openness = Max(1 - energy / wall, 0.0F) * reach;
    }
    shared.links[x] = openness * openness;
  });
  alone([&] {
    float pivot = 0;
    for (int x = 0; x < grid.columns; ++x) {
      pivot = 1 / (1 + shared.links[x] * (1 - shared.links[x] * pivot) + shared.links[x + 1]);
      shared.pivots[x] = pivot;
    }
  });
}

/// One implicit step of diffusion, in place.
TEAM void diffuse_row(float* __restrict__ row, int columns, const float* __restrict__ links,
                      const float* __restrict__ pivots) {
  float value = 0;
  for (int x = 0; x < columns; ++x) {
    value = (row[x] + links[x] * value) * pivots[x];
    row[x] = value;
  }
  for (int x = columns - 2; x >= 0; --x) {
    value = row[x] + links[x + 1] * pivots[x] * value;
    row[x] = value;
  }
}

/// Fills `wanted` from `taken`: a small blur, and then diffusion along the rows.
TEAM void smooth_seams(const Grid& grid, const Task& task, Workspace& work, SmoothShared& shared) {
  static_assert(kMarginAcross == 1 && kMarginDown == 3);
  const Plane taken{work.taken, grid.size()};
  const auto blurred = [&](int x, int y, int /*cell*/) {
    const auto in_row = [&](int dy) {
      return taken.at(x - 1, y + dy) + 2 * taken.at(x, y + dy) + taken.at(x + 1, y + dy);
    };
    return (in_row(-2) + in_row(2) + 4 * (in_row(-1) + in_row(1)) + 6 * in_row(0)) / 64;
  };
  const auto diffuse = [&](int /*y*/, float* row) {
    diffuse_row(row, grid.columns, shared.links, shared.pivots);
  };
  link_columns(grid, task, work, shared);
  along_rows(grid.size(), shared.rows, blurred, diffuse,
             [&](int cell, float value) { work.wanted[cell] = value; });
}
