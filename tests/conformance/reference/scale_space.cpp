#include "tests/conformance/reference/scale_space.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace skysift::reference {
namespace {

constexpr int kLeastSide = 16;

double scale_of_layer(const ScaleSpaceOptions& options, int layer) {
  const double scale = options.sigma * std::exp2(static_cast<double>(layer) / options.intervals);
  return std::round(scale * 1e4) / 1e4;
}

/// The weights from -radius to radius.
std::vector<double> gaussian(double sigma, double epsilon) {
  if (sigma == 0) {
    return {1};
  }
  const int radius = static_cast<int>(std::ceil(sigma * std::sqrt(-2 * std::log(epsilon))));
  std::vector<double> weights;
  for (int k = -radius; k <= radius; ++k) {
    weights.push_back(std::exp(-k * k / (2 * sigma * sigma)));
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) {
    weight /= sum;
  }
  return weights;
}

Image blur_rows(Image image, const std::vector<double>& weights) {
  const int width = image.size.width;
  const int radius = static_cast<int>(weights.size() / 2);
  std::vector<double> row(width + 2 * radius);
  for (int y = 0; y < image.size.height; ++y) {
    for (int x = -radius; x < width + radius; ++x) {
      row[x + radius] = image.at(std::clamp(x, 0, width - 1), y);
    }
    for (int x = 0; x < width; ++x) {
      image.at(x, y) = std::inner_product(weights.begin(), weights.end(), row.begin() + x, 0.0);
    }
  }
  return image;
}

/// `present` is the blur that `base` is taken to have.
Octave blur_octave(const Image& base, double present, const ScaleSpaceOptions& options) {
  const Image columns = transposed(base);
  Octave layers;
  for (int layer = 0; layer < options.intervals + 3; ++layer) {
    const double scale = scale_of_layer(options, layer);
    const std::vector<double> weights =
        gaussian(std::sqrt(scale * scale - present * present), options.epsilon);
    layers.push_back(blur_rows(transposed(blur_rows(columns, weights)), weights));
  }
  return layers;
}

Image even_pixels(const Image& image) {
  const Size half{(image.size.width + 1) / 2, (image.size.height + 1) / 2};
  return make_image(half, 1, [&](int x, int y, int) { return image.at(2 * x, 2 * y); });
}

}  // namespace

ScaleSpace gaussian_octaves(const Image& gray, const ScaleSpaceOptions& options) {
  Image base = make_image(gray.size, 1, [&](int x, int y, int) { return gray.at(x, y) / 255; });
  double present = options.input_sigma;
  ScaleSpace octaves;
  do {
    octaves.push_back(blur_octave(base, options.compensate ? present : 0, options));
    base = even_pixels(octaves.back()[options.intervals]);
    present = scale_of_layer(options, 0);
  } while (std::ssize(octaves) < options.octaves &&
           std::min(base.size.width, base.size.height) >= kLeastSide);
  return octaves;
}

ScaleSpace differences(const ScaleSpace& octaves, bool rectify) {
  ScaleSpace result;
  for (const Octave& octave : octaves) {
    Octave& layers = result.emplace_back();
    for (std::size_t layer = 0; layer + 1 < octave.size(); ++layer) {
      layers.push_back(make_image(octave[layer].size, 1, [&](int x, int y, int) {
        const double difference = octave[layer + 1].at(x, y) - octave[layer].at(x, y);
        return rectify ? std::max(difference, 0.0) : difference;
      }));
    }
  }
  return result;
}

}  // namespace skysift::reference
