#include "tests/conformance/reference/sift_descriptor.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <numeric>

namespace skysift::reference {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// Both in multiples of the keypoint's scale.
constexpr double kOrientationSigma = 1.5;
constexpr double kCellWidth = 3;

constexpr int kDirections = 36;
using Histogram = std::array<double, kDirections>;

/// The gradient at a pixel, whose place is given from the keypoint in multiples of its scale.
struct Gradient {
  double x, y;
  double magnitude, direction;
};

std::vector<Gradient> gradients_around(const ScaleSpace& octaves, const Peak& peak, double reach) {
  const Image& layer = octaves[peak.octave][peak.layer];
  const double centre_x = peak.x / peak.pixel_size;
  const double centre_y = peak.y / peak.pixel_size;
  const double scale = peak.scale / peak.pixel_size;
  const auto first = [&](double centre) { return std::max(1, static_cast<int>(centre - reach * scale)); };
  const auto last = [&](double centre, int side) { return std::min(side - 2.0, centre + reach * scale + 1); };

  std::vector<Gradient> gradients;
  for (int y = first(centre_y); y <= last(centre_y, layer.size.height); ++y) {
    for (int x = first(centre_x); x <= last(centre_x, layer.size.width); ++x) {
      const double dx = layer.at(x + 1, y) - layer.at(x - 1, y);
      const double dy = layer.at(x, y + 1) - layer.at(x, y - 1);
      gradients.push_back(
          {(x - centre_x) / scale, (y - centre_y) / scale, std::sqrt(dx * dx + dy * dy), std::atan2(dy, dx)});
    }
  }
  return gradients;
}

double window(const Gradient& gradient, double sigma) {
  return std::exp(-(gradient.x * gradient.x + gradient.y * gradient.y) / (2 * sigma * sigma));
}

/// The share of a vote that goes to a bin at `distance` bins from it.
double tent(double distance) {
  return std::max(0.0, 1 - std::abs(distance));
}

int wrapped(int bin, int bins) {
  return (bin % bins + bins) % bins;
}

/// Shares a vote for `direction` between the two nearest of the `count` bins that make a turn.
void vote(double* bins, int count, double direction, double weight) {
  const double position = direction / kTurn * count;
  const int below = static_cast<int>(std::floor(position));
  for (const int bin : {below, below + 1}) {
    bins[wrapped(bin, count)] += weight * tent(position - bin);
  }
}

Histogram smoothed(const Histogram& histogram) {
  Histogram result{};
  for (int bin = 0; bin < kDirections; ++bin) {
    result[bin] = histogram[wrapped(bin - 1, kDirections)] + 2 * histogram[bin] +
                  histogram[wrapped(bin + 1, kDirections)];
  }
  return result;
}

Descriptor root_sift(Descriptor bins) {
  const double length = std::sqrt(std::inner_product(bins.begin(), bins.end(), bins.begin(), 0.0));
  for (double& bin : bins) {
    bin = std::min(bin / length, 0.2);
  }
  const double sum = std::accumulate(bins.begin(), bins.end(), 0.0);
  for (double& bin : bins) {
    bin = 512 * std::sqrt(bin / sum);
  }
  return bins;
}

}  // namespace

std::vector<double> directions_of(const ScaleSpace& octaves, const Peak& peak, double share) {
  Histogram votes{};
  for (const Gradient& gradient : gradients_around(octaves, peak, 3 * kOrientationSigma)) {
    vote(votes.data(), kDirections, gradient.direction,
         gradient.magnitude * window(gradient, kOrientationSigma));
  }
  const Histogram heights = smoothed(smoothed(votes));

  std::multimap<double, double, std::greater<>> by_height;
  for (int bin = 0; bin < kDirections; ++bin) {
    const double before = heights[wrapped(bin - 1, kDirections)];
    const double after = heights[wrapped(bin + 1, kDirections)];
    if (heights[bin] > std::max(before, after) && heights[bin] >= share * std::ranges::max(heights)) {
      const double top = bin + (after - before) / (2 * (2 * heights[bin] - before - after));
      by_height.emplace(heights[bin], top * kTurn / kDirections);
    }
  }
  std::vector<double> directions;
  for (const auto& [height, direction] : by_height) {
    directions.push_back(direction);
  }
  return directions;
}

Descriptor descriptor_of(const ScaleSpace& octaves, const Peak& peak, double angle) {
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  Descriptor bins{};
  for (const Gradient& gradient : gradients_around(octaves, peak, 2.5 * kCellWidth * std::numbers::sqrt2)) {
    const double column = (gradient.x * cosine + gradient.y * sine) / kCellWidth + 1.5;
    const double row = (gradient.y * cosine - gradient.x * sine) / kCellWidth + 1.5;
    const double weight = gradient.magnitude * window(gradient, 2 * kCellWidth);
    for (int cell_row = 0; cell_row < 4; ++cell_row) {
      for (int cell_column = 0; cell_column < 4; ++cell_column) {
        const double share = tent(row - cell_row) * tent(column - cell_column);
        if (share > 0) {
          // A cell's bins turn the other way than angles do.
          vote(&bins[8 * (4 * cell_row + cell_column)], 8, angle - gradient.direction, share * weight);
        }
      }
    }
  }
  return root_sift(bins);
}

}  // namespace skysift::reference
