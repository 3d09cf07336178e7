// Sampling and binning a keypoint's patches. A lane is a column of the patch, or a cell of the descriptor.
// See stages/common/lanes.h for how this file is included.

/// Four neighbouring values: pixels of a layer, or samples of a patch.
template <class V>
struct Quad {
  V top_left, top_right, bottom_left, bottom_right;
};

template <class V>
struct Gradient {
  V x, y;
};

template <class V>
HOST_DEVICE V mix(V from, V to, V share) {
  return MulAdd(to - from, share, from);
}

/// A bilinear sample of a layer, whose borders are replicated. `fetch(x, y)` reads the Quad at whole (x, y).
template <class V, class Fetch>
HOST_DEVICE V sample_patch(const Patch& patch, Size layer, V column, int row, const Fetch& fetch) {
  constexpr float kCentre = (kPatchSide - 1) / 2.0F;
  const V u = column - Splat(column, kCentre);
  const float v = static_cast<float>(row) - kCentre;
  const auto inside = [](V position, int side) {
    return Min(Max(position, Splat(position, 0)), Splat(position, static_cast<float>(side - 1)));
  };
  const V x = inside(MulAdd(u, Splat(u, patch.step_x), Splat(u, patch.x - v * patch.step_y)), layer.width);
  const V y = inside(MulAdd(u, Splat(u, patch.step_y), Splat(u, patch.y + v * patch.step_x)), layer.height);
  const V left = Min(Floor(x), Splat(x, static_cast<float>(layer.width - 2)));
  const V top = Min(Floor(y), Splat(y, static_cast<float>(layer.height - 2)));
  const Quad<V> pixels = fetch(left, top);
  return mix(mix(pixels.top_left, pixels.top_right, x - left),
             mix(pixels.bottom_left, pixels.bottom_right, x - left), y - top);
}

/// The gradient in the middle of four samples, along the patch's own axes.
template <class V>
HOST_DEVICE Gradient<V> gradient_of(const Quad<V>& samples) {
  const V falling = samples.bottom_right - samples.top_left;
  const V rising = samples.top_right - samples.bottom_left;
  return {falling + rising, falling - rising};
}

/// A gradient's direction in histogram bins, from 0 to kAngleBins inclusive.
template <class V>
HOST_DEVICE V direction_in_bins(const Gradient<V>& gradient) {
  const V across = Abs(gradient.x);
  const V down = Abs(gradient.y);
  const V slope = Min(across, down) / Max(Max(across, down), Splat(down, 1e-20F));
  // A polynomial for the arc tangent on 0..1, good to 0.0007 radians.
  constexpr float kBinsPerRadian = kAngleBins / (2 * kPi);
  const V square = slope * slope;
  V bins =
      MulAdd(square, Splat(slope, 0.079331F * kBinsPerRadian), Splat(slope, -0.288679F * kBinsPerRadian));
  bins = slope * MulAdd(square, bins, Splat(slope, 0.995354F * kBinsPerRadian));
  bins = IfThenElse(down > across, Splat(bins, kAngleBins / 4.0F) - bins, bins);
  bins = IfThenElse(gradient.x < Splat(bins, 0), Splat(bins, kAngleBins / 2.0F) - bins, bins);
  return IfThenElse(gradient.y < Splat(bins, 0), Splat(bins, kAngleBins) - bins, bins);
}

/// A gradient's votes for `bin` and the bin after it. They are added as integers, so in any order.
template <class V>
struct Vote {
  V bin, lower, upper;
};

template <class V>
HOST_DEVICE Vote<V> orientation_vote(const Gradient<V>& gradient, V column_weight, float row_weight) {
  constexpr float kVoteUnit = 64;       // The steepest patch then totals under 2^30.
  constexpr float kWindowEdge = 0.03F;  // Cutting the window at one weight makes it round.
  const V weight = column_weight * Splat(column_weight, row_weight);
  const V scaled =
      IfThenElse(weight > Splat(weight, kWindowEdge), weight * Splat(weight, kVoteUnit), Splat(weight, 0));
  const V vote = Sqrt(MulAdd(gradient.x, gradient.x, gradient.y * gradient.y)) * scaled;
  const V direction = direction_in_bins(gradient);
  const V bin = Floor(direction);
  const V upper = vote * (direction - bin);
  return {bin, vote - upper, upper};
}

/// Adds a gradient of row `row` to the sums of the one or two rows of cells that it reaches.
///
/// The gradient is split into its parts along the two nearest of eight directions, which needs no angle.
/// The bins turn from +x towards -y, as in COLMAP and OpenCV.
template <class V>
HOST_DEVICE void add_to_cell_rows(const PatchWeights& weights, int row, const Gradient<V>& gradient,
                                  V (&sums)[kCellsPerSide][kCellBins]) {
  const V half_root = Splat(gradient.x, 0.70710678F);
  const V axes[4] = {gradient.x, (gradient.x - gradient.y) * half_root, Neg(gradient.y),
                     Neg(gradient.x + gradient.y) * half_root};
  UNROLL
  for (int bin = 0; bin < kCellBins; ++bin) {
    const V along = bin < 4 ? axes[bin % 4] : Neg(axes[bin % 4]);
    const V part = Max(along - Abs(axes[(bin + 2) % 4]), Splat(along, 0));
    UNROLL
    for (int cell = 0; cell < kCellsPerSide; ++cell) {
      const int step = row - cell * kCellStep;
      if (step >= 0 && step < kCellReach) {
        sums[cell][bin] = MulAdd(Splat(part, weights.cell[cell][step]), part, sums[cell][bin]);
      }
    }
  }
}

/// One bin of a cell. `weight(i)` and `column_sum(i)` are for the i-th column that reaches the cell.
template <class Weight, class Sum>
HOST_DEVICE auto cell_bin(const Weight& weight, const Sum& column_sum) {
  auto total = weight(0) * column_sum(0);
  UNROLL
  for (int i = 1; i < kCellReach; ++i) {
    total = MulAdd(weight(i), column_sum(i), total);
  }
  return total;
}

template <class V>
HOST_DEVICE V sum_of_squares(const V (&bins)[kCellBins]) {
  V total = bins[0] * bins[0];
  UNROLL
  for (int bin = 1; bin < kCellBins; ++bin) {
    total = MulAdd(bins[bin], bins[bin], total);
  }
  return total;
}

/// Limits the bins to a fifth of the descriptor's length, and returns their sum.
template <class V>
HOST_DEVICE V clip_bins(V (&bins)[kCellBins], float descriptor_squares) {
  const V limit = Splat(bins[0], 0.2F * sqrtf(descriptor_squares));
  V total = Splat(limit, 0);
  UNROLL
  for (V& bin : bins) {
    bin = Min(bin, limit);
    total = total + bin;
  }
  return total;
}

/// RootSIFT at a length of 512. Truncating the result gives the byte.
template <class V>
HOST_DEVICE V root_sift(V bin, float descriptor_sum) {
  const V share = bin * Splat(bin, descriptor_sum > 1e-20F ? 1 / descriptor_sum : 0);
  return Min(MulAdd(Sqrt(share), Splat(bin, 512), Splat(bin, 0.5F)), Splat(bin, 255));
}
