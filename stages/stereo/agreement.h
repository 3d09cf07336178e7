#pragma once

#include <cmath>
#include <cstdint>

#include "stages/stereo/job.h"
#include "stages/stereo/winner.h"

// Views that are swapped, or show different things, still match in up to half of their pixels: the paths make
// smooth patches of anything. But the slopes of brightness along the rows then hardly agree.

namespace skysift::stereo {

/// It is prime, so that the samples do not all fall on the edges of a codec's blocks.
inline constexpr int kSampleSpacing = 7;

HOST_DEVICE Size sample_grid(Size size) {
  return {divide_up(size.width, kSampleSpacing), divide_up(size.height, kSampleSpacing)};
}

/// Two columns after a pixel less two before it, in three rows.
template <class Pixel>
HOST_DEVICE int slope_of(const Pixel* pixels, Size size, int x, int y) {
  int slope = 0;
  UNROLL
  for (int dy = -1; dy <= 1; ++dy) {
    const Pixel* row = pixels + clamp_to(y + dy, 0, size.height - 1) * size.width;
    const auto at = [&](int dx) { return row[clamp_to(x + dx, 0, size.width - 1)]; };
    slope += at(1) + at(2) - at(-1) - at(-2);
  }
  return slope;
}

/// Adds a sample of `job.filtered` to the sums of an Agreement.
HOST_DEVICE void add_sample(const Job& job, int column, int row, int frame,
                            long long (&sums)[Agreement::kSums]) {
  const int x = column * kSampleSpacing;
  const int y = row * kSampleSpacing;
  const auto slope = [&](const GrayPixels& view, int at) -> long long {
    return view.is_deep ? slope_of(view.pixels.at<const std::uint16_t>(0)[frame], job.out.size, at, y)
                        : slope_of(view.pixels.at<const std::uint8_t>(0)[frame], job.out.size, at, y);
  };
  const long long left = slope(job.left, x);
  const long long right = slope(job.right, x);
  sums[Agreement::kLeft] += left * left;
  sums[Agreement::kRight] += right * right;
  if (const Level level = job.filtered.row(y, frame)[x]; level != kInvalid) {
    const int disparity = job.settings.max_disparity() - Winner::index_of_level(level, job.settings);
    const long long matched = slope(job.right, x - disparity);
    sums[Agreement::kMatchedLeft] += left * left;
    sums[Agreement::kMatchedRight] += matched * matched;
    sums[Agreement::kProduct] += left * matched;
  }
}

/// True matches account for most of the views' slopes, however much of the picture is blank. Noise in the
/// blank parts lowers that share, so matches that correlate well need less of it.
HOST_DEVICE void judge(Agreement& agreement) {
  constexpr double kGoodCorrelation = 0.75;
  constexpr double kLeastShareIfGood = 0.15;
  constexpr double kLeastShare = 0.4;
  const auto sum = [&](Agreement::Sum which) { return static_cast<double>(agreement.sums[which]); };
  const double product = sum(Agreement::kProduct);
  const bool is_good =
      product >= kGoodCorrelation * sqrt(sum(Agreement::kMatchedLeft) * sum(Agreement::kMatchedRight));
  agreement.is_false = product < (is_good ? kLeastShareIfGood : kLeastShare) *
                                     sqrt(sum(Agreement::kLeft) * sum(Agreement::kRight));
}

}  // namespace skysift::stereo
