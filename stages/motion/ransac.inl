// Locally optimised RANSAC for one frame. It needs motion.h and sampling.h.
//
// Every thread of a Team runs all of it. A Team has these calls, and each ends with its threads in step:
//
//   each(count, work)    work(i) for every i below count, shared among the threads
//   once(work)           work() on one thread, after the others have arrived
//   sum(count, value)    the sum of the ints value(i)
//   least(count, value)  the least of the ints value(i, sum). Threads that share an i also share its `sum`
//
// Costs are integers and the sums of floats have a fixed order, so the size of the team does not matter.

namespace ransac {

using namespace motion;
using Coefficients = std::array<float, 9>;

/// Samples are judged on so many matches. The best of a round is then refined and judged on all.
inline constexpr int kPreviewMatches = 512;
inline constexpr int kPartialSums = 32;
inline constexpr int kOutlierCost = 1023;
inline constexpr int kMostHypotheses = 1024;
static_assert(kLargestRound * kMaxSolutions <= kMostHypotheses);

/// Matches with an array for each coordinate, so that loops over them are vectorised.
struct Points {
  float* first;
  int pitch;

  [[nodiscard]] HOST_DEVICE PointPair operator[](int i) const {
    return {first[i], first[pitch + i], first[2 * pitch + i], first[3 * pitch + i]};
  }
  HOST_DEVICE void set(int i, const PointPair& pair) const {
    first[i] = pair.x1;
    first[pitch + i] = pair.y1;
    first[2 * pitch + i] = pair.x2;
    first[3 * pitch + i] = pair.y2;
  }
};

/// The memory that a team shares.
struct Workspace {
  Coefficients hypotheses[kLargestRound * kMaxSolutions];
  float preview[4 * kPreviewMatches];
  double partial_sums[kTerms][kTerms][kPartialSums];
  Moments moments;
  Matrix candidate;
  Matrix best;
};

HOST_DEVICE Coefficients narrowed(const Matrix& matrix) {
  Coefficients result{};
  UNROLL
  for (int i = 0; i < 9; ++i) {
    result[i] = static_cast<float>(matrix[i]);
  }
  return result;
}

/// Measures matches against one matrix.
struct Judge {
  Coefficients matrix;
  bool is_epipolar;
  float squared_threshold;

  [[nodiscard]] HOST_DEVICE Residual residual(const PointPair& pair) const {
    return is_epipolar ? epipolar_residual(matrix, pair) : transfer_residual(matrix, pair);
  }
  /// The squared error over the squared threshold, up to 1. NaN gives 1.
  [[nodiscard]] HOST_DEVICE float error(const Residual& off) const {
    return Min(off.algebraic / (off.divisor * squared_threshold), 1.0F);
  }
  [[nodiscard]] HOST_DEVICE bool is_inlier(const PointPair& pair) const { return error(residual(pair)) < 1; }
  [[nodiscard]] HOST_DEVICE int cost(const PointPair& pair) const {
    return static_cast<int>(error(residual(pair)) * kOutlierCost);
  }
  /// Tukey's weight, which also turns the algebraic error into the geometric one.
  [[nodiscard]] HOST_DEVICE float weight(const PointPair& pair) const {
    const Residual off = residual(pair);
    const float closeness = 1 - error(off);
    return closeness * closeness / Max(off.divisor, 1e-12F);
  }
};

template <class Team>
class Estimator {
 public:
  HOST_DEVICE Estimator(const Motion& op, int frame, const Team& team, Workspace& shared)
      : op_(op),
        frame_(frame),
        team_(team),
        shared_(shared),
        count_(*op.matches[frame]),
        points_{op.scratch[frame], op.capacity},
        weights_(op.scratch[frame] + 4 * op.capacity) {}

  HOST_DEVICE void run() {
    bool is_found = false;
    if (count_ >= op_.min_inliers) {
      normalize();
      const int inliers = search();
      is_found = inliers >= op_.min_inliers && is_more_than_luck(inliers, count_, op_.model, chance_);
    }
    std::uint8_t* inliers = op_.inliers[frame_];
    if (is_found) {
      const Judge best = judge(narrowed(shared_.best));
      team_.each(count_, [=, points = points_](int i) { inliers[i] = best.is_inlier(points[i]) ? 1 : 0; });
    } else {
      team_.each(count_, [=](int i) { inliers[i] = 0; });
    }
    team_.once([&] {
      const Matrix result = is_found ? in_pixels(shared_.best) : no_matrix();
      for (int i = 0; i < 9; ++i) {
        op_.matrix[frame_][i] = result[i];
      }
      *op_.length[frame_] = count_;
    });
  }

 private:
  [[nodiscard]] HOST_DEVICE Judge judge(const Coefficients& matrix, float slack = 1) const {
    const float threshold = op_.threshold * scale_ * slack;
    return {matrix, op_.model == Model::kFundamental, threshold * threshold};
  }

  /// Moves each picture's points around 0, and scales both alike.
  HOST_DEVICE void normalize() {
    const PointPair* pixels = op_.points[frame_];
    team_.each(count_, [&](int i) {
      points_.set(i, pixels[i]);
      weights_[i] = 1;
    });
    sum_moments();
    const Moments& sums = shared_.moments;
    const auto mean = [&](Term second, Term first) { return sums[second][first] / count_; };
    centre_ = {static_cast<float>(mean(kOne, kX)), static_cast<float>(mean(kOne, kY)),
               static_cast<float>(mean(kX, kOne)), static_cast<float>(mean(kY, kOne))};
    // The sides of a rectangle over which the second points would spread as they do.
    const double width = sqrt(12 * fabs(mean(kXx, kOne) - mean(kX, kOne) * mean(kX, kOne)) + 1);
    const double height = sqrt(12 * fabs(mean(kYy, kOne) - mean(kY, kOne) * mean(kY, kOne)) + 1);
    const double diagonal = sqrt(width * width + height * height);
    scale_ = static_cast<float>(4 / diagonal);
    const double band = op_.model == Model::kFundamental ? 2.83 * diagonal : 3.14 * op_.threshold;
    chance_ = band * op_.threshold / (width * height);

    team_.each(count_, [&](int i) {
      const PointPair p = pixels[i];
      points_.set(i, {(p.x1 - centre_.x1) * scale_, (p.y1 - centre_.y1) * scale_,
                      (p.x2 - centre_.x2) * scale_, (p.y2 - centre_.y2) * scale_});
    });
    team_.each(previewed(), [&](int i) { preview().set(i, points_[i * count_ / previewed()]); });
  }

  [[nodiscard]] HOST_DEVICE int previewed() const {
    return count_ < kPreviewMatches ? count_ : kPreviewMatches;
  }
  [[nodiscard]] HOST_DEVICE Points preview() const { return {shared_.preview, kPreviewMatches}; }

  /// Leaves the best matrix in the workspace, and returns its inliers.
  HOST_DEVICE int search() {
    int least_preview_cost = previewed() * kOutlierCost;
    int least_cost = count_ * kOutlierCost;
    int inliers = 0;
    int samples = 0;
    int round = kFirstRound;
    while (!are_enough(samples, op_.model,
                       static_cast<double>(inliers > op_.min_inliers ? inliers : op_.min_inliers) / count_)) {
      const int winner = try_samples(samples, round, inliers > 0);
      samples += round;
      round = round < kLargestRound ? 2 * round : round;
      if (winner / kMostHypotheses >= least_preview_cost) {
        continue;
      }
      least_preview_cost = winner / kMostHypotheses;
      refine(shared_.hypotheses[winner % kMostHypotheses]);
      const Judge refined = judge(narrowed(shared_.candidate));
      const Points points = points_;
      const int cost = team_.sum(count_, [=](int i) { return refined.cost(points[i]); });
      if (cost < least_cost) {
        least_cost = cost;
        inliers = team_.sum(count_, [=](int i) { return refined.is_inlier(points[i]) ? 1 : 0; });
        team_.once([&] { shared_.best = shared_.candidate; });
      }
    }
    return inliers;
  }

  /// Returns the least cost on the preview times kMostHypotheses, plus the place of that hypothesis.
  HOST_DEVICE int try_samples(int first, int samples, bool has_best) {
    const int per_sample = solutions_per_sample(op_.model);
    team_.each(samples, [&](int i) {
      const std::array<int, kMaxSample> indices = draw_indices(op_.seed, first + i, count_);
      Sample sample{};
      UNROLL
      for (int k = 0; k < kMaxSample; ++k) {
        sample[k] = points_[indices[k]];
      }
      // Flat ground fits many fundamental matrices. Two points that the best one misses may pick the true
      // one.
      if (op_.model == Model::kFundamental && has_best && i % 2 == 1) {
        sample[0] = next_outlier(indices[0]);
        sample[1] = next_outlier(indices[1]);
      }
      const Solutions solutions = solutions_through(op_.model, sample);
      for (int k = 0; k < per_sample; ++k) {
        shared_.hypotheses[k * samples + i] = narrowed(solutions[k]);
      }
    });
    return team_.least(samples * per_sample, [&](int place, const auto& sum) {
      const Judge hypothesis = judge(shared_.hypotheses[place]);
      const Points points = preview();
      const int count = previewed();
      if (std::isnan(hypothesis.matrix[0])) {
        return count * kOutlierCost * kMostHypotheses;
      }
      return sum(count, [=](int i) { return hypothesis.cost(points[i]); }) * kMostHypotheses + place;
    });
  }

  /// A match from `index` on that the best matrix misses, if there is one nearby.
  [[nodiscard]] HOST_DEVICE PointPair next_outlier(int index) const {
    constexpr int kReach = 48;
    const Judge best = judge(narrowed(shared_.best));
    for (int step = 0; step < kReach && best.is_inlier(points_[index]); ++step) {
      index = index + 1 < count_ ? index + 1 : 0;
    }
    return points_[index];
  }

  /// Reweighted least squares into the workspace's candidate, under a threshold that narrows. A sample's own
  /// noise puts far inliers out of the final threshold's reach.
  HOST_DEVICE void refine(const Coefficients& start) {
    team_.once([&] {
      for (int i = 0; i < 9; ++i) {
        shared_.candidate[i] = start[i];
      }
    });
    const float slacks[] = {4, 2.5F, 1.5F, 1.25F, 1.25F};
    for (const float slack : slacks) {
      const Judge current = judge(narrowed(shared_.candidate), slack);
      team_.each(count_, [current, points = points_, weights = weights_](int i) {
        weights[i] = current.weight(points[i]);
      });
      sum_moments();
      team_.once([&] { shared_.candidate = least_squares(op_.model, shared_.moments, shared_.candidate); });
    }
  }

  HOST_DEVICE void sum_moments() {
    team_.each(kTerms * kPartialSums, [&](int item) {
      const int term = item / kPartialSums;
      const int part = item % kPartialSums;
      // The second point's term is the product of two of (1, x, y), chosen without an index into registers.
      const bool has_x = term == kX || term == kXx || term == kXy;
      Vector<kTerms> sums{};
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
      for (int i = part; i < count_; i += kPartialSums) {
        const PointPair p = points_[i];
        const double one = term == kOne ? 1 : (has_x ? p.x2 : p.y2);
        const double other = term < kXx ? 1 : (term == kXx ? p.x2 : p.y2);
        sums = plus(sums, weights_[i] * one * other, terms_of(p.x1, p.y1));
      }
      UNROLL
      for (int first = 0; first < kTerms; ++first) {
        shared_.partial_sums[term][first][part] = sums[first];
      }
    });
    team_.each(kTerms * kTerms, [&](int item) {
      double sum = 0;
      for (const double part : shared_.partial_sums[item / kTerms][item % kTerms]) {
        sum += part;
      }
      shared_.moments[item / kTerms][item % kTerms] = sum;
    });
  }

  /// A mapping ends in 1. A fundamental matrix has length 1.
  [[nodiscard]] HOST_DEVICE Matrix in_pixels(const Matrix& normalised) const {
    const double scale = scale_;
    const auto normalising = [&](double x, double y) {
      return Matrix{scale, 0, -scale * x, 0, scale, -scale * y, 0, 0, 1};
    };
    const Matrix from_pixels = product(normalised, normalising(centre_.x1, centre_.y1));
    if (op_.model == Model::kFundamental) {
      return unit(product(transposed(normalising(centre_.x2, centre_.y2)), from_pixels));
    }
    Matrix mapping = product({1 / scale, 0, centre_.x2, 0, 1 / scale, centre_.y2, 0, 0, 1}, from_pixels);
    const double last = mapping[8];
    for (double& value : mapping) {
      value /= last;
    }
    return mapping;
  }

  const Motion& op_;
  int frame_;
  const Team& team_;
  Workspace& shared_;
  int count_;
  Points points_;
  float* weights_;
  PointPair centre_{};
  float scale_ = 1;
  double chance_ = 1;  ///< That an unrelated match is an inlier.
};

}  // namespace ransac
