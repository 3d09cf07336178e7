#include "tests/conformance/reference/resize.h"

#include <algorithm>
#include <cmath>

namespace skysift::reference {
namespace {

Image resize_rows(const Image& image, int width) {
  // Positions run from 0 at the left edge to 1 at the right edge.
  const int columns = image.size.width;
  const double reach = 1.0 / std::min(width, columns);
  return make_image({width, image.size.height}, image.channels, [&](int x, int y, int channel) {
    const double centre = (x + 0.5) / width;
    const int first = std::max(0, static_cast<int>((centre - reach) * columns));
    const int last = std::min(columns - 1, static_cast<int>((centre + reach) * columns));
    double sum = 0;
    double weights = 0;
    for (int column = first; column <= last; ++column) {
      const double weight = std::max(0.0, reach - std::abs((column + 0.5) / columns - centre));
      sum += weight * image.at(column, y, channel);
      weights += weight;
    }
    return sum / weights;
  });
}

}  // namespace

Image resized(const Image& image, Size size) {
  return transposed(resize_rows(transposed(resize_rows(image, size.width)), size.height));
}

}  // namespace skysift::reference
