#include "stages/scale_space/gaussian.h"

#include <algorithm>
#include <cmath>

namespace skysift {

double layer_scale(double sigma, int layer, int intervals) {
  return std::round(sigma * std::exp2(static_cast<double>(layer) / intervals) * 1e4) / 1e4;
}

double blur_between(double present, double wanted) {
  return std::sqrt(std::max(wanted * wanted - present * present, 0.0));
}

int gaussian_radius(double blur, double epsilon) {
  return static_cast<int>(std::ceil(blur * std::sqrt(-2 * std::log(epsilon))));
}

std::vector<float> gaussian_weights(double blur, int radius) {
  std::vector<double> bell{1};
  double total = 1;
  for (int distance = 1; distance <= radius; ++distance) {
    bell.push_back(std::exp(-distance * distance / (2 * blur * blur)));
    total += 2 * bell.back();
  }
  std::vector<float> weights(bell.size());
  std::ranges::transform(bell, weights.begin(),
                         [&](double value) { return static_cast<float>(value / total); });
  return weights;
}

}  // namespace skysift
