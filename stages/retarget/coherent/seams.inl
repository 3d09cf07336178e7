// Lays one frame's seams. See team.inl.

/// What seams have to do to each row.
struct Task {
  bool shrinks;
  float cell_width;
  float total;      ///< Pixels to take or add. Beyond what seams can do, the rest is scaled evenly.
  float thickness;  ///< Of a seam. It is whole, so that what lies between seams is copied and not filtered.

  TEAM Task(const Grid& grid, int width) : shrinks(width < grid.image.width) {
    constexpr int kSeamsInCell = 8;
    constexpr int kMostSeams = 2048;
    const int narrowest = grid.image.width / grid.columns;
    const int pixels = shrinks ? std::min(grid.image.width - width, narrowest * grid.columns * 7 / 8)
                               : width - grid.image.width;
    cell_width = static_cast<float>(narrowest);
    total = static_cast<float>(pixels);
    thickness =
        static_cast<float>(std::max(divide_up(narrowest, kSeamsInCell), divide_up(pixels, kMostSeams)));
  }

  /// By what factor a strain changes a cell's width, from 1 up. Where next to nothing is left, it goes
  /// on along its tangent.
  [[nodiscard]] TEAM float distortion(float strain) const {
    constexpr float kMost = 32;
    const float share = strain / cell_width;
    if (!shrinks) {
      return 1 + share;
    }
    const float beyond = share - (1 - 1 / kMost);
    return beyond < 0 ? 1 / (1 - share) : kMost * (1 + kMost * beyond);
  }

  /// What a seam pays at that strain, for each unit of energy.
  [[nodiscard]] TEAM float price(float strain) const { return distortion(strain) * distortion(strain); }

  /// The integral of the price, in cell widths.
  [[nodiscard]] TEAM float harm(float strain) const {
    const float factor = distortion(strain);
    return shrinks ? factor - 1 : (factor * factor * factor - 1) / 3;
  }
};

struct SeamShared {
  Paths paths;
  float totals[kMaxGridSide];         ///< Of the seams that end in the last row.
  std::int16_t starts[kMaxGridSide];  ///< Where each of them starts, or -1 if it is too dear.
  // Totals are positive, so their bits are in their order.
  int least_bits;
  int least_bits_from[kMaxGridSide];  ///< For each start.
  int first_end_from[kMaxGridSide];   ///< Among the seams with those bits.
  int count;
  std::uint8_t chosen[kMaxGridSide];   ///< `count` ends, in any order.
  std::uint8_t ranking[kMaxGridSide];  ///< The same, cheapest first.

  [[nodiscard]] TEAM int bits_at(int end) const { return std::bit_cast<int>(totals[end]); }
};

/// Sets a cell's strain, and what the next seam pays there. The temporal cost is a discount up to the strain
/// that the cell had in the frame before, and a surcharge beyond it.
TEAM void set_taken(const Task& task, bool is_cut, int cell, float taken, Workspace& work) {
  constexpr float kTemporalCost = 0.2F;
  const float strain = taken + task.thickness / 2;
  const float carried = is_cut ? 0 : work.carried[cell];
  float price = task.price(strain);
  if (!is_cut) {
    const float beyond = 2 * (strain - carried) / task.thickness;
    price *= 1 + kTemporalCost * Min(Max(beyond, -1.0F), 1.0F);
  }
  work.taken[cell] = taken;
  work.costs.price(cell) = price;
}

/// Traces the seams that are nearly as cheap as the best.
TEAM void trace_cheap_seams(const Grid& grid, SeamShared& shared) {
  constexpr float kNearly = 1.15F;
  together(grid.columns, [&](int x) {
    shared.least_bits_from[x] = shared.first_end_from[x] = INT_MAX;
    if (x == 0) {
      shared.least_bits = INT_MAX;
      shared.count = 0;
    }
  });
  together(grid.columns, [&](int end) { lower(shared.least_bits, shared.bits_at(end)); });
  together(grid.columns, [&](int end) {
    int x = -1;
    if (shared.totals[end] <= kNearly * std::bit_cast<float>(shared.least_bits)) {
      x = shared.paths.trace(grid, end);
      lower(shared.least_bits_from[x], shared.bits_at(end));
    }
    shared.starts[end] = static_cast<std::int16_t>(x);
  });
}

/// Ranks the cheapest seam from each start, and returns their number. Seams that meet run together from there
/// up, so these have no cell in common. Ties go to the left.
TEAM int choose_seams(const Grid& grid, SeamShared& shared) {
  together(grid.columns, [&](int end) {
    const int start = shared.starts[end];
    if (start >= 0 && shared.bits_at(end) == shared.least_bits_from[start]) {
      lower(shared.first_end_from[start], end);
    }
  });
  together(grid.columns, [&](int start) {
    if (const int end = shared.first_end_from[start]; end != INT_MAX) {
      shared.chosen[increment(shared.count)] = static_cast<std::uint8_t>(end);
    }
  });
  const int count = shared.count;
  together(count, [&](int index) {
    const int end = shared.chosen[index];
    int rank = 0;
    for (int i = 0; i < count; ++i) {
      const int other = shared.chosen[i];
      rank += shared.bits_at(other) < shared.bits_at(end) + (other < end ? 1 : 0) ? 1 : 0;
    }
    shared.ranking[rank] = static_cast<std::uint8_t>(end);
  });
  return count;
}

/// Fills `taken`, with several seams from each sweep.
TEAM void lay_seams(const Grid& grid, const Task& task, Workspace& work, SeamShared& shared) {
  const bool is_cut = work.camera.is_cut;
  together(grid.columns * grid.rows, [&](int cell) { set_taken(task, is_cut, cell, 0, work); });
  const int thickness = static_cast<int>(task.thickness);
  for (int left = static_cast<int>(task.total); left > 0;) {
    shared.paths.sweep(grid, work, shared.totals);
    trace_cheap_seams(grid, shared);
    const int seams = std::min(choose_seams(grid, shared), divide_up(left, thickness));
    each_cell({seams, grid.rows}, [&](int rank, int y, int /*index*/) {
      const int cell = y * grid.columns + shared.paths.column_at(grid, shared.ranking[rank], y);
      const auto pixels = static_cast<float>(std::min(thickness, left - rank * thickness));
      set_taken(task, is_cut, cell, work.taken[cell] + pixels, work);
    });
    left -= seams * thickness;
  }
}
