#pragma once

#include <cstddef>
#include <vector>

#include "pipeline/core/picture.h"

// The references are written from the definitions, for clarity and not for speed.
// They must share no code with stages/ or cuda/, or both would have the same faults.

namespace skysift::reference {

/// Rows of pixels with interleaved channels. An 8-bit image holds whole numbers from 0 to 255.
struct Image {
  explicit Image(Size size, int channels = 1, double value = 0)
      : size(size), channels(channels), values(size.area() * channels, value) {}

  [[nodiscard]] double& at(int x, int y, int channel = 0) { return values[index(x, y, channel)]; }
  [[nodiscard]] double at(int x, int y, int channel = 0) const { return values[index(x, y, channel)]; }
  [[nodiscard]] std::size_t index(int x, int y, int channel) const {
    return (static_cast<std::size_t>(y) * size.width + x) * channels + channel;
  }

  Size size;
  int channels;
  std::vector<double> values;
};

/// The image whose values are `value(x, y, channel)`, asked for in the order of memory.
template <class Function>
Image make_image(Size size, int channels, const Function& value) {
  Image image(size, channels);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int channel = 0; channel < channels; ++channel) {
        image.at(x, y, channel) = value(x, y, channel);
      }
    }
  }
  return image;
}

Image transposed(const Image& image);
Image turned(const Image& image, const Orientation& orientation);
Image cropped(const Image& image, int left, int top, Size size);

/// Every value taken to the nearest whole number from 0 to 255.
Image rounded(Image image);

}  // namespace skysift::reference
