// What it costs a seam to pass through each cell. See team.inl.

/// Even flat ground costs something, so that seams spread over it.
inline constexpr float kLeastEnergy = 0.5F;
inline constexpr float kMaskImportance = 1e6F;
/// Seams keep so many cells away from what they should spare, since their strain is smoothed and
/// interpolated that far.
inline constexpr int kMarginAcross = 1;
inline constexpr int kMarginDown = 3;

struct EnergyShared {
  int counts[kColorBins];
  float similar[kColorBins];  ///< The cells in a bin, and a share of those in its neighbours.
  Sums<1> sum;
};

TEAM void count_colors(const Grid& grid, const Workspace& work, EnergyShared& shared) {
  together(kColorBins, [&](int bin) { shared.counts[bin] = 0; });
  together(grid.columns * grid.rows, [&](int cell) { increment(shared.counts[work.color[cell]]); });
  together(kColorBins, [&](int bin) {
    const auto blurred = [](int centre, int bins, const auto& count) {
      return 2 * count(centre) + (centre > 0 ? count(centre - 1) : 0) +
             (centre + 1 < bins ? count(centre + 1) : 0);
    };
    const int sum = blurred(bin / (kHueBins * kHueBins), kBrightnessBins, [&](int brightness) {
      return blurred(bin / kHueBins % kHueBins, kHueBins, [&](int red) {
        return blurred(bin % kHueBins, kHueBins,
                       [&](int blue) { return shared.counts[color_bin(brightness, red, blue)]; });
      });
    });
    shared.similar[bin] = static_cast<float>(sum);
  });
}

/// A cell matters by its texture, fine and coarse, and far more if its colour is rare. That tells a car from
/// a wood.
TEAM void weigh_cells(const Grid& grid, Workspace& work, EnergyShared& shared) {
  constexpr float kRareShare = 0.15F;  // Of the company that the mean cell has.
  constexpr float kRarityGain = 12;
  constexpr float kNoise = 1.5F;  // Levels of detail.
  count_colors(grid, work, shared);
  sum_cells({kHueBins * kHueBins, kBrightnessBins}, shared.sum, [&](int hues, int brightness, float* sums) {
    const int bin = color_bin(brightness, 0, hues);
    sums[0] += static_cast<float>(shared.counts[bin]) * shared.similar[bin];
  });
  const float per_rare = static_cast<float>(grid.columns * grid.rows) / (kRareShare * shared.sum.totals[0]);
  const Plane gray{work.memory.gray, grid.size()};
  each_cell(grid.size(), [&](int x, int y, int cell) {
    const float around = gray.at(x - 1, y) + gray.at(x + 1, y) + gray.at(x, y - 1) + gray.at(x, y + 1);
    const float texture = Max(work.detail[cell] - kNoise, 0.0F) + Abs(gray.values[cell] - around / 4);
    const float company = shared.similar[work.color[cell]] * per_rare;
    const float rarity = kRarityGain / (1 + company * company);
    work.importance[cell] = texture + rarity * (texture + 1) + kMaskImportance * work.masked[cell];
  });
}

/// Forward energy (Rubinstein, Shamir and Avidan 2008): the edges that a seam makes between the cells that it
/// brings together. Their importance comes on top, and again for a step aside, which shears them.
TEAM void compute_energy(const Grid& grid, Workspace& work, EnergyShared& shared) {
  constexpr float kNewEdge = 0.25F;
  constexpr float kShear = 10;
  weigh_cells(grid, work, shared);
  const Plane gray{work.memory.gray, grid.size()};
  const Plane importance{work.importance, grid.size()};
  each_cell(grid.size(), [&](int x, int y, int cell) {
    float nearby = 0;
    UNROLL
    for (int dy = -kMarginDown; dy <= kMarginDown; ++dy) {
      UNROLL
      for (int dx = -kMarginAcross; dx <= kMarginAcross; ++dx) {
        nearby = Max(nearby, importance.at(x + dx, y + dy));
      }
    }
    const float own = kLeastEnergy + nearby;
    const float up = own + kNewEdge * Abs(gray.at(x + 1, y) - gray.at(x - 1, y));
    work.costs.energy(cell, kUp) = up;
    work.costs.energy(cell, kUpLeft) = up + kShear * (own + Abs(gray.at(x, y - 1) - gray.at(x - 1, y)));
    work.costs.energy(cell, kUpRight) = up + kShear * (own + Abs(gray.at(x, y - 1) - gray.at(x + 1, y)));
  });
}
