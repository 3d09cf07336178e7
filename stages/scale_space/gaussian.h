#pragma once

// Gaussian kernels. All of this can run at compile time, so that SIFT's weights become constants in its
// kernels.

namespace skysift {

/// e^x. The standard library's functions cannot run at compile time.
constexpr double exponential(double x) {
  int halvings = 0;
  while (x < -0.5 || x > 0.5) {
    x /= 2;
    ++halvings;
  }
  double result = 1;
  for (int term = 18; term > 0; --term) {
    result = 1 + result * x / term;
  }
  for (; halvings > 0; --halvings) {
    result *= result;
  }
  return result;
}

/// 0 for a negative number.
constexpr double square_root(double x) {
  double root = x > 0 ? x + 1 : 0;
  while (root > 0 && (root + x / root) / 2 < root) {
    root = (root + x / root) / 2;
  }
  return root;
}

/// A Gaussian with a peak of 1.
constexpr double bell(double distance, double sigma) {
  return distance == 0 ? 1 : exponential(-distance * distance / (2 * sigma * sigma));
}

/// The scale of a layer, sigma * 2^(layer / intervals), rounded to four decimals.
constexpr double layer_scale(double sigma, int layer, int intervals) {
  constexpr double kLogOfTwo = 0.6931471805599453;
  const double scale = sigma * exponential(kLogOfTwo * layer / intervals);
  return static_cast<double>(static_cast<long long>(scale * 1e4 + 0.5)) / 1e4;
}

/// The blur that takes a picture from scale `present` to scale `wanted`.
constexpr double blur_between(double present, double wanted) {
  return square_root(wanted * wanted - present * present);
}

/// The first distance at which the Gaussian has fallen to `epsilon`.
constexpr int gaussian_radius(double blur, double epsilon) {
  int radius = 0;
  while (blur > 0 && bell(radius, blur) > epsilon) {
    ++radius;
  }
  return radius;
}

/// Writes the weights for the distances 0..radius. They add up to 1 over -radius..radius.
constexpr void gaussian_weights(double blur, int radius, float* weights) {
  double total = 1;
  for (int distance = 1; distance <= radius; ++distance) {
    total += 2 * bell(distance, blur);
  }
  for (int distance = 0; distance <= radius; ++distance) {
    weights[distance] = static_cast<float>(bell(distance, blur) / total);
  }
}

}  // namespace skysift
