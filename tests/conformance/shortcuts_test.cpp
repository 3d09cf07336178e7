// Where the CPU takes a way of its own, it must arrive at the bits of the shared function that the GPU runs.

#include <algorithm>
#include <cmath>
#include <memory>
#include <tuple>
#include <vector>

#include "stages/retarget/coherent/rows_cpu.h"
#include "stages/sift/orient.h"
#include "stages/sift/sift_cpu.h"
#include "tests/conformance/support/backends.h"
#include "tests/conformance/support/random.h"

namespace skysift::sift {
namespace {

#include "stages/sift/patch.inl"

/// One sample at a time, as a thread of the GPU takes them.
Directions directions_by_shared_math(const Sift& op, const Candidate& candidate) {
  const View<std::uint16_t> layer = op.layer(0, 0);
  const auto sample = [&](int column, int row) {
    return sample_patch(orientation_patch(candidate), layer.size, static_cast<float>(column), row,
                        [&](float x, float y) {
                          const auto at = [&](int dx, int dy) -> float {
                            return layer.row(static_cast<int>(y) + dy, 0)[static_cast<int>(x) + dx];
                          };
                          return Quad<float>{at(0, 0), at(1, 0), at(0, 1), at(1, 1)};
                        });
  };
  const float* weights = op.patch_weights.orientation;
  int votes[kVoteBins] = {};
  for (int y = 0; y < kGradientSide; ++y) {
    for (int x = 0; x < kGradientSide; ++x) {
      const Quad<float> samples{sample(x, y), sample(x + 1, y), sample(x, y + 1), sample(x + 1, y + 1)};
      const Vote<float> vote = orientation_vote(gradient_of(samples), weights[x], weights[y]);
      votes[static_cast<int>(vote.bin)] += static_cast<int>(vote.lower);
      votes[static_cast<int>(vote.bin) + 1] += static_cast<int>(vote.upper);
    }
  }
  float heights[kAngleBins];
  for (int bin = 0; bin < kAngleBins; ++bin) {
    heights[bin] = smoothed_votes(votes, bin);
  }
  return dominant_directions(heights);
}

}  // namespace
}  // namespace skysift::sift

namespace skysift::conformance {
namespace {

template <class T>
Strided<T> one_frame_at(T* values) {
  return {reinterpret_cast<std::byte*>(values), 0};
}

TEST_P(Conformance, SiftDirectionsOnTheCpuAreThoseOfTheSharedMath) {
  if (GetParam().is_cuda() || !GetParam().has_fma()) {
    GTEST_SKIP() << "Only for the CPU, with the fused multiply-add of the shared math";
  }
  // Noise, then a flat part without any direction, then a pyramid whose four directions tie.
  constexpr Size kSize{240, 80};
  constexpr int kApexX = 200;
  constexpr int kApexY = 40;
  Random random(1);
  std::vector<std::uint16_t> pixels(2 * kSize.area());
  for (int y = 0; y < kSize.height; ++y) {
    for (int x = 0; x < kSize.width; ++x) {
      const int pyramid = 60000 - 512 * std::max(std::abs(x - kApexX), std::abs(y - kApexY));
      pixels[y * kSize.width + x] = x < 80 ? random.below(65281) : x < 160 ? 1000 : pyramid;
    }
  }
  sift::Candidate candidate{};
  sift::Directions found{};
  Sift op{};
  op.octaves[0].size = kSize;
  op.octaves[0].pitch = kSize.width;
  op.scratch = one_frame_at(pixels.data()).at<std::byte>(0);
  op.selected = one_frame_at(&candidate);
  op.directions = one_frame_at(&found);
  std::fill_n(op.patch_weights.orientation, sift::kGradientSide, 0.5F);

  const auto check = [&](double x, double y, double sigma) {
    candidate.x = static_cast<float>(x);
    candidate.y = static_cast<float>(y);
    candidate.sigma = static_cast<float>(sigma);
    sift::orient_on_cpu(op, 0, 0);
    const sift::Directions expected = sift::directions_by_shared_math(op, candidate);
    EXPECT_EQ(std::tie(found.count, found.angle[0], found.angle[1]),
              std::tie(expected.count, expected.angle[0], expected.angle[1]))
        << "at " << x << ", " << y << " with sigma " << sigma;
    return found.count;
  };
  EXPECT_EQ(check(120, 40, 2), 0);
  EXPECT_EQ(check(kApexX, kApexY, 2.5), 2);
  const double largest_sigma = sift::kSigma * std::exp2((sift::kIntervals + 1.0) / sift::kIntervals);
  for (int i = 0; i < 400; ++i) {
    const double x = random.between(0, kSize.width - 1);
    const double y = random.between(0, kSize.height - 1);
    check(x, y, i % 4 == 0 ? largest_sigma : random.between(sift::kSigma, largest_sigma));
  }
}

TEST_P(Conformance, RetargetMapOnTheCpuIsThatOfTheSharedMath) {
  if (GetParam().is_cuda()) {
    GTEST_SKIP() << "Only for the CPU";
  }
  Random random(2);
  const auto work = std::make_unique<retarget::Workspace>();
  for (int i = 0; i < 100; ++i) {
    const retarget::Grid grid({1 + random.below(i < 20 ? 20 : 3000), 8});
    for (int column = 0; column < grid.columns; ++column) {
      const double kept = random.below(4) == 0 ? 0 : random.between(0, 2 * grid.side);
      work->edges[column + 1] =
          work->edges[column] + static_cast<float>(i % 2 == 0 ? kept : std::floor(kept));
    }
    // With whole edges and this width, pixels begin exactly where cells do.
    const int width = std::max(static_cast<int>(work->edges[grid.columns]), 1);
    std::vector<float> map(width + 1 + 16);
    retarget::CoherentSeams op{};
    op.width = width;
    op.work = one_frame_at(work.get());
    op.map.edges = {one_frame_at(map.data()), {width + 1, 1}, static_cast<int>(map.size())};
    retarget::map_row(op, grid, 0, 0);
    for (int x = 0; x <= width; ++x) {
      ASSERT_EQ(map[x], retarget::source_edge(grid, *work, width, x, 0)) << "case " << i << ", pixel " << x;
    }
  }
}

}  // namespace
}  // namespace skysift::conformance
