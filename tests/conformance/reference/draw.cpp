#include "tests/conformance/reference/draw.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

namespace skysift::reference {
namespace {

constexpr std::array<double, 3> kYellow{255, 240, 0};

double distance_to(const Circle& circle, int x, int y) {
  // Turned so that the line runs along the real axis, from 0 to the radius.
  const std::complex<double> point =
      std::complex(x - circle.x, y - circle.y) * std::polar(1.0, -circle.angle);
  const double to_rim = std::abs(std::abs(point) - circle.radius);
  if (point.real() > circle.radius) {
    return to_rim;
  }
  return std::min(to_rim, point.real() < 0 ? std::abs(point) : std::abs(point.imag()));
}

/// The share of a pixel under a band of `width` whose middle is `distance` away.
double cover(double width, double distance) {
  return std::clamp(width / 2 + 0.5 - distance, 0.0, 1.0);
}

}  // namespace

Image drawn(const Image& ground, const std::vector<Circle>& circles, double line_width) {
  const Image distances = make_image(ground.size, 1, [&](int x, int y, int /*channel*/) {
    double nearest = HUGE_VAL;
    for (const Circle& circle : circles) {
      nearest = std::min(nearest, distance_to(circle, x, y));
    }
    return nearest;
  });
  return make_image(ground.size, 3, [&](int x, int y, int channel) {
    const double plain = ground.at(x, y, channel % ground.channels);
    const double darkened = std::lerp(plain, 0.4 * plain, cover(1.5 * line_width + 1, distances.at(x, y)));
    return std::lerp(darkened, kYellow.at(channel), cover(line_width, distances.at(x, y)));
  });
}

}  // namespace skysift::reference
