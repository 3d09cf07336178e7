#pragma once

#include "stages/common/lanes.h"
#include "stages/scale_space/octaves.h"
#include "stages/sift/sift.h"

// Finding candidates. `dog(dx, dy, ds)` is the difference of Gaussians around a sample, by position and
// layer.

namespace skysift::sift {

/// A pixel of the doubled picture, from the sum of the four input pixels around it, some of them the same.
HOST_DEVICE float doubled_to_float(int sum_of_four) {
  return static_cast<float>(sum_of_four) * (1.0F / (4 * 255));
}

/// Whether the sample is the largest in magnitude of the 27 around it. Of equal ones, the last counts.
template <class Dog>
HOST_DEVICE bool is_peak(const Dog& dog) {
  float before = 0;
  float after = 0;
  UNROLL
  for (int i = 0; i < 13; ++i) {
    const int dx = i % 3 - 1;
    const int dy = i / 3 % 3 - 1;
    const int ds = i / 9 - 1;
    before = Max(before, Abs(dog(dx, dy, ds)));
    after = Max(after, Abs(dog(-dx, -dy, -ds)));
  }
  const float magnitude = Abs(dog(0, 0, 0));
  return magnitude >= before && magnitude > after;
}

/// 2^t for t in 0..4/3, to 1e-4. The library's function would differ between the back ends.
HOST_DEVICE float power_of_two(float t) {
  const float u = (t - 2.0F / 3) * 0.69314718F;
  return 1.58740105F * (1 + u * (1 + u * (0.5F + u * (1.0F / 6 + u * (1.0F / 24 + u * (1.0F / 120))))));
}

/// A sample of the difference of Gaussians. `layer` is 1..kIntervals.
struct Site {
  int octave, layer, x, y;
};

/// Fits a quadratic around a peak. Returns false if it is weak, lies on an edge, or has no top nearby.
template <class Dog>
HOST_DEVICE bool fit_peak(const Sift& op, const Site& site, const Dog& dog, Candidate& candidate) {
  const float centre = dog(0, 0, 0);
  const float xx = dog(1, 0, 0) + dog(-1, 0, 0) - 2 * centre;
  const float yy = dog(0, 1, 0) + dog(0, -1, 0) - 2 * centre;
  const float xy = ((dog(1, 1, 0) + dog(-1, -1, 0)) - (dog(1, -1, 0) + dog(-1, 1, 0))) / 4;
  const float planar = xx * yy - xy * xy;
  if ((xx + yy) * (xx + yy) >= op.edge_limit * planar) {
    return false;
  }

  const float ss = dog(0, 0, 1) + dog(0, 0, -1) - 2 * centre;
  const float xs = ((dog(1, 0, 1) - dog(-1, 0, 1)) - (dog(1, 0, -1) - dog(-1, 0, -1))) / 4;
  const float ys = ((dog(0, 1, 1) - dog(0, -1, 1)) - (dog(0, 1, -1) - dog(0, -1, -1))) / 4;
  const float gx = (dog(1, 0, 0) - dog(-1, 0, 0)) / 2;
  const float gy = (dog(0, 1, 0) - dog(0, -1, 0)) / 2;
  const float gs = (dog(0, 0, 1) - dog(0, 0, -1)) / 2;

  // The top lies at -inverse(Hessian) * gradient; the inverse comes from the cofactors.
  const float cofactor_xx = yy * ss - ys * ys;
  const float cofactor_yy = xx * ss - xs * xs;
  const float cofactor_xy = xs * ys - xy * ss;
  const float cofactor_xs = xy * ys - xs * yy;
  const float cofactor_ys = xy * xs - xx * ys;
  const float factor = -1 / (xx * cofactor_xx + xy * cofactor_xy + xs * cofactor_xs);
  const float dx = factor * (cofactor_xx * gx + cofactor_xy * gy + cofactor_xs * gs);
  const float dy = factor * (cofactor_xy * gx + cofactor_yy * gy + cofactor_ys * gs);
  const float ds = factor * (cofactor_xs * gx + cofactor_ys * gy + planar * gs);
  const float response = Abs(centre + (gx * dx + gy * dy + gs * ds) / 2);
  const bool usable = Abs(dx) < 1 && Abs(dy) < 1 && Abs(ds) < 1 && response >= op.contrast;  // False for NaN.
  if (!usable) {
    return false;
  }

  const Octave& octave = op.octaves[site.octave];
  const auto pixel = static_cast<std::uint32_t>(site.y * octave.size.width + site.x);
  candidate = {
      .x = static_cast<float>(site.x) + dx,
      .y = static_cast<float>(site.y) + dy,
      .sigma = static_cast<float>(kSigma) *
               power_of_two((static_cast<float>(site.layer) + ds) * (1.0F / kIntervals)),
      .response = response,
      .score = 0,
      .place = octave.first_place + pixel * kIntervals + (site.layer - 1),
      .octave = static_cast<std::uint16_t>(site.octave),
      // One layer sharper than the peak's own, since the spacing of a patch's samples adds blur.
      .layer = static_cast<std::uint16_t>(site.layer - 1),
  };
  return true;
}

}  // namespace skysift::sift
