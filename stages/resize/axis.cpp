#include "stages/resize/axis.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

namespace skysift {
namespace {

constexpr int kTableAlignment = 32;

constexpr int kFloatBits = std::numeric_limits<float>::digits;
constexpr int kHalfBits = 11;
constexpr int kLevelBits = 8;
/// Between the filters, a level has as many parts as a half-precision float can count.
constexpr double kPartsOfALevel = 1 << (kHalfBits - kLevelBits);

/// The input pixels that one output pixel draws on.
struct Footprint {
  int first = 0;
  std::vector<double> weights;
};

Footprint footprint_of(int pixel, int from, int to) {
  const double ratio = static_cast<double>(from) / to;
  const double reach = std::max(ratio, 1.0);
  const double centre = (pixel + 0.5) * ratio - 0.5;
  Footprint footprint{std::max(static_cast<int>(std::floor(centre - reach)) + 1, 0), {}};
  for (int x = footprint.first; x < from && x < centre + reach; ++x) {
    footprint.weights.push_back(1 - std::abs(x - centre) / reach);
  }
  const double total = std::accumulate(footprint.weights.begin(), footprint.weights.end(), 0.0);
  for (double& weight : footprint.weights) {
    weight /= total;
  }
  return footprint;
}

/// Makes the weights multiples of the finest unit with which each fits a half-precision float, and a sum
/// over samples of `sample_bits` fits a float. They still add up to 1.
void round_weights(std::vector<double>& weights, int sample_bits) {
  const double largest = std::ranges::max(weights);
  int total = 1 << (kFloatBits - sample_bits);
  while (largest * total > 1 << kHalfBits) {
    total /= 2;
  }
  // All are rounded down, and the units that are left go to those that lost the most.
  std::vector<std::pair<double, int>> losses;
  int left = total;
  for (int i = 0; i < std::ssize(weights); ++i) {
    const int units = static_cast<int>(weights[i] * total);
    losses.emplace_back(weights[i] * total - units, i);
    weights[i] = static_cast<double>(units) / total;
    left -= units;
  }
  std::ranges::sort(losses, std::greater{});
  for (int i = 0; i < left; ++i) {
    weights[losses[i].second] += 1.0 / total;
  }
}

/// For a value that a half-precision float holds exactly. The product gives it the exponent of one.
std::uint16_t half_bits_of(float value) {
  return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value * 0x1p-112F) >>
                                    (kFloatBits - kHalfBits));
}

std::vector<BandMatrix::Reach> reaches_of(const ResizeAxis& axis, int outputs, int side, int alignment) {
  std::vector<BandMatrix::Reach> reaches;
  for (int output = 0; output < outputs; output += side) {
    const auto [least, most] = std::minmax_element(axis.first + output, axis.first + output + side);
    reaches.push_back({*least / alignment * alignment, *most + (axis.taps - 1) * axis.step});
  }
  return reaches;
}

std::vector<std::uint16_t> blocks_of(const ResizeAxis& axis, int outputs, int side,
                                     const std::vector<BandMatrix::Reach>& reaches, int length) {
  std::vector<std::uint16_t> weights(reaches.size() * length * side * side);
  for (int output = 0; output < outputs; ++output) {
    const int group = output / side;
    for (int tap = 0; tap < axis.taps; ++tap) {
      const int input = axis.first[output] + tap * axis.step - reaches[group].first;
      const int block = group * length + input / side;
      weights[(block * side + output % side) * side + input % side] = half_bits_of(axis.weight(output, tap));
    }
  }
  return weights;
}

}  // namespace

/// The tables in the host's memory.
struct AxisTables::Filter {
  int outputs;
  std::vector<int> first;
  std::vector<float> weights;
  ResizeAxis view{};

  Filter(int from, int to, int channels, int sample_bits, double gain) : outputs(to * channels) {
    view.pitch = round_up(outputs, kTableAlignment);
    view.step = channels;
    std::vector<Footprint> footprints;
    for (int pixel = 0; pixel < to; ++pixel) {
      footprints.push_back(footprint_of(pixel, from, to));
      view.taps = std::max(view.taps, static_cast<int>(footprints.back().weights.size()));
    }
    if (!view.is_wide()) {
      for (Footprint& footprint : footprints) {
        round_weights(footprint.weights, sample_bits);
      }
    }

    weights.resize(static_cast<std::size_t>(view.taps) * view.pitch);
    for (int element = 0; element < outputs; ++element) {
      const Footprint& footprint = footprints[element / channels];
      const int start = std::min(footprint.first, from - view.taps);
      first.push_back(start * channels + element % channels);
      for (std::size_t i = 0; i < footprint.weights.size(); ++i) {
        weights[(footprint.first - start + i) * view.pitch + element] =
            static_cast<float>(footprint.weights[i] * gain);
      }
    }
    first.resize(view.pitch, first.back());
    view.first = first.data();
    view.weights = weights.data();
  }
};

AxisTables AxisTables::vertical(Device& device, int from, int to) {
  return {device, Filter(from, to, 1, kLevelBits, kPartsOfALevel), BandMatrix::kVerticalSide, 1};
}

AxisTables AxisTables::horizontal(Device& device, int from, int to, int channels) {
  return {device, Filter(from, to, channels, kHalfBits, 1 / kPartsOfALevel), BandMatrix::kHorizontalSide, 2};
}

AxisTables::AxisTables(Device& device, const Filter& filter, int block_side, int reach_alignment)
    : first_(device, filter.first), weights_(device, filter.weights), view_(filter.view) {
  view_.first = first_.data();
  view_.weights = weights_.data();
  if (device.is_host() || view_.is_wide()) {
    return;
  }
  const std::vector<BandMatrix::Reach> reaches =
      reaches_of(filter.view, filter.outputs, block_side, reach_alignment);
  int length = 0;
  for (const auto [first, last] : reaches) {
    length = std::max(length, (last - first) / block_side + 1);
  }
  reaches_.emplace(device, reaches);
  blocks_.emplace(device, blocks_of(filter.view, filter.outputs, block_side, reaches, length));
  view_.matrix = {reaches_->data(), blocks_->data(), length};
}

}  // namespace skysift
