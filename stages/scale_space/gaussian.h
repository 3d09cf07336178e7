#pragma once

#include <vector>

namespace skysift {

/// The scale of a layer, sigma * 2^(layer / intervals), rounded to four decimals.
double layer_scale(double sigma, int layer, int intervals);

/// The blur that takes a picture from scale `present` to scale `wanted`.
double blur_between(double present, double wanted);

/// Where the Gaussian has fallen to `epsilon` of its peak.
int gaussian_radius(double blur, double epsilon);

/// The weights for the distances 0..radius. They add up to 1 over -radius..radius.
std::vector<float> gaussian_weights(double blur, int radius);

}  // namespace skysift
