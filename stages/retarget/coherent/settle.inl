// Takes a source's strain from one frame to the next. See team.inl.

/// What a cell has to say on the pace.
struct alignas(16) PaceTerms {
  float carried_harm;
  float wanted_harm;
  float widening;  ///< From the one strain to the other, in cells.
  float energy;
};

struct PaceShared {
  Band<PaceTerms> rows;
  Sums<4> sums;
};

union SettleShared {
  SeamShared seams;
  SmoothShared smooth;
  Band<float> gaps;
  PaceShared pace;
};

/// Catmull and Rom's cubic through four values. A straight line would blur the strain more with each frame.
TEAM float cubic_between(float before, float from, float to, float after, float share) {
  const float bend = 2 * before - 5 * from + 4 * to - after + share * (3 * (from - to) + after - before);
  return from + 0.5F * share * (to - before + share * bend);
}

/// Moves the strain of the frame before with the picture. What comes into view continues the edge.
TEAM void carry_strain(const Grid& grid, const Memory& before, Workspace& work) {
  const Plane strain{before.strain, grid.size()};
  const Camera camera = work.camera;
  each_cell(grid.size(), [&](int x, int y, int cell) {
    if (camera.speed == 0) {
      work.carried[cell] = before.strain[cell];
      return;
    }
    const Trail trail = trail_of(camera, grid, grid.size(), 1, x, y);
    const Between across(trail.x, grid.columns);
    const Between down(trail.y, grid.rows);
    const auto in_row = [&](int dy) {
      const auto at = [&](int dx) { return strain.at(across.low + dx, down.low + dy); };
      return cubic_between(at(-1), at(0), at(1), at(2), across.share);
    };
    const float moved = cubic_between(in_row(-1), in_row(0), in_row(1), in_row(2), down.share);
    // A cubic overshoots, and that would grow.
    const float most = Max(Max(strain.at(across.low, down.low), strain.at(across.high, down.low)),
                           Max(strain.at(across.low, down.high), strain.at(across.high, down.high)));
    work.carried[cell] = Min(Max(moved, 0.0F), most);
  });
}

/// Makes each row of the carried strain add up again after some has left the picture, or moved under the
/// mask. The cells that change go towards the new seams.
TEAM void balance_rows(const Grid& grid, Workspace& work, Band<float>& shared) {
  const auto gap_at = [&](int /*x*/, int /*y*/, int cell) {
    return (1 - work.masked[cell]) * (work.wanted[cell] - work.carried[cell]);
  };
  const auto gaps_to_changes = [&](int /*y*/, float* row) {
    float lack = 0;
    float excess = 0;
    for (int x = 0; x < grid.columns; ++x) {
      lack += Max(row[x], 0.0F);
      excess += Max(-row[x], 0.0F);
    }
    const bool is_balanced = Abs(lack - excess) < 0.01F;
    const float filled = lack > excess && !is_balanced ? 1 - excess / lack : 0;
    const float emptied = lack < excess && !is_balanced ? 1 - lack / excess : 0;
    for (int x = 0; x < grid.columns; ++x) {
      row[x] *= row[x] > 0 ? filled : emptied;
    }
  };
  along_rows(grid.size(), shared, gap_at, gaps_to_changes, [&](int cell, float change) {
    work.carried[cell] = work.masked[cell] > 0 ? work.wanted[cell] : work.carried[cell] + change;
  });
}

/// Sums up the harm of the carried strain and of the wanted one, the squared shift between them, and the
/// energy, by which those three are weighted.
TEAM void compare_strains(const Grid& grid, const Task& task, const Workspace& work, PaceShared& shared) {
  const auto terms_at = [&](int /*x*/, int /*y*/, int cell) {
    const float energy = (1 - work.masked[cell]) * work.importance[cell] + kLeastEnergy;
    const float carried = work.carried[cell];
    const float wanted = work.wanted[cell];
    return PaceTerms{energy * task.harm(carried), energy * task.harm(wanted),
                     (wanted - carried) / task.cell_width, energy};
  };
  const auto sum_row = [&](int y, const PaceTerms* row) {
    float sums[4] = {};
    float shift = 0;
    for (int x = 0; x < grid.columns; ++x) {
      const PaceTerms terms = row[x];
      shift += terms.widening;
      sums[0] += terms.carried_harm;
      sums[1] += terms.wanted_harm;
      sums[2] += terms.energy * shift * shift;
      sums[3] += terms.energy;
    }
    for (int i = 0; i < 4; ++i) {
      shared.sums.parts[y][i] = sums[i];
    }
  };
  along_rows(grid.size(), shared.rows, terms_at, sum_row, [](int /*cell*/, const PaceTerms& /*terms*/) {});
  add_up(grid.rows, shared.sums);
}

/// The share of the way from the carried strain to the new seams that this frame should go. It weighs the
/// harm that they would spare against how far they would move the picture's detail. So a calm scene holds
/// entirely still, and a subject that walks into squeezed ground gets room at once.
TEAM float choose_pace(const Grid& grid, const Task& task, const Memory& before, const Workspace& work,
                       PaceShared& shared) {
  constexpr float kLeastGain = 0.02F;
  constexpr float kUrgentGain = 0.3F;
  constexpr float kEagerness = 0.5F;
  constexpr float kLeastSquaredShift = 0.05F;
  constexpr float kCellsToRenew = 48;  // A moving camera brings new ground, which needs seams of its own.
  constexpr float kEasing = 0.5F;

  compare_strains(grid, task, work, shared);
  const float* totals = shared.sums.totals;
  const float gain = Max(totals[0] / Max(totals[1], 1e-3F) - 1 - kLeastGain, 0.0F);
  const float squared_shift = totals[2] / totals[3];
  const float worth = kEagerness * gain / (squared_shift + kLeastSquaredShift);
  const float urgency = gain * gain / (kUrgentGain * kUrgentGain);
  const float pace = Min(worth + urgency * urgency + work.camera.speed / kCellsToRenew, 1.0F);
  const float eased = Max(pace, kEasing * before.pace);
  return eased < 1e-3F ? pace : eased;
}

/// Fills a row of `edges` from the frame's strain. It is one member's work.
TEAM void place_cells(const Grid& grid, int width, int row, Workspace& work) {
  const float* strain = work.memory.strain + row * grid.columns;
  float* edges = work.edges + row * (grid.columns + 1);
  float edge = 0;
  for (int x = 0; x < grid.columns; ++x) {
    edges[x] = edge;
    const auto whole = static_cast<float>(grid.left(x + 1) - grid.left(x));
    edge += Max(width < grid.image.width ? whole - strain[x] : whole + strain[x], 0.0F);
  }
  edges[grid.columns] = edge;
}

/// Fills the rest of the frame's memory. It needs the camera and the energy.
TEAM void settle_frame(const Grid& grid, int width, const Memory* before, Workspace& work,
                       SettleShared& shared) {
  const Task task(grid, width);
  const bool is_cut = work.camera.is_cut;
  if (!is_cut) {
    carry_strain(grid, *before, work);
  }
  lay_seams(grid, task, work, shared.seams);
  smooth_seams(grid, task, work, shared.smooth);
  float pace = 0;
  if (!is_cut) {
    balance_rows(grid, work, shared.gaps);
    pace = choose_pace(grid, task, *before, work, shared.pace);
  }
  together(grid.columns * grid.rows, [&](int cell) {
    const float wanted = work.wanted[cell];
    work.memory.strain[cell] = is_cut ? wanted : work.carried[cell] + pace * (wanted - work.carried[cell]);
  });
  alone([&] { work.memory.pace = pace; });
}

/// Settles the frames that build on `leader`, in their order.
TEAM void settle_frames(const CoherentSeams& op, int leader, int frames, SettleShared& shared) {
  for (int frame = leader; frame < frames; ++frame) {
    if (op.leader[frame] == leader) {
      settle_frame(Grid(op.in.size), op.width, op.before[frame], *op.work[frame], shared);
    }
  }
}
