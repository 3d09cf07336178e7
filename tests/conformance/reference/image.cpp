#include "tests/conformance/reference/image.h"

#include <algorithm>
#include <cmath>

namespace skysift::reference {

Image transposed(const Image& image) {
  return make_image({image.size.height, image.size.width}, image.channels,
                    [&](int x, int y, int channel) { return image.at(y, x, channel); });
}

Image turned(const Image& image, const Orientation& orientation) {
  const Image source = orientation.transpose ? transposed(image) : image;
  const Size size = source.size;
  return make_image(size, image.channels, [&](int x, int y, int channel) {
    const int column = orientation.mirror_x ? size.width - 1 - x : x;
    const int row = orientation.mirror_y ? size.height - 1 - y : y;
    return source.at(column, row, channel);
  });
}

Image cropped(const Image& image, int left, int top, Size size) {
  return make_image(size, image.channels,
                    [&](int x, int y, int channel) { return image.at(left + x, top + y, channel); });
}

Image rounded(Image image) {
  for (double& value : image.values) {
    value = std::clamp(std::round(value), 0.0, 255.0);
  }
  return image;
}

}  // namespace skysift::reference
