#include "tests/conformance/reference/color.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace skysift::reference {
namespace {

/// What R, G and B each add to the luma, from the ITU's recommendations.
std::array<double, 3> luma_weights(ColorMatrix matrix) {
  if (matrix == ColorMatrix::kBt601) {
    return {0.299, 0.587, 0.114};
  }
  if (matrix == ColorMatrix::kBt709) {
    return {0.2126, 0.7152, 0.0722};
  }
  return {0.2627, 0.6780, 0.0593};
}

/// Y from 0 to 1.
double luma_at(const Picture& picture, int x, int y) {
  const double level = level_of(picture.format, 0, picture.pixels.at(x, y));
  return picture.format.full_range ? level / 255 : (level - 16) / 219;
}

/// U or V from -0.5 to 0.5.
double chroma_at(const Picture& picture, int x, int y, int channel) {
  if (!picture.chroma) {
    return 0;
  }
  const PictureFormat& format = picture.format;
  const double sample = picture.chroma->at(x >> format.chroma_shift_x, y >> format.chroma_shift_y, channel);
  return (level_of(format, 1 + channel, sample) - 128) / (format.full_range ? 255 : 224);
}

}  // namespace

double level_of(const PictureFormat& format, int plane, double sample) {
  if (!format.full_range) {
    return std::ldexp(sample, -format.extra_bits);
  }
  const double count = std::ldexp(256, format.extra_bits - format.padding_bits);
  const double code = std::ldexp(sample, -format.padding_bits);
  return plane == 0 ? 255 * code / (count - 1) : 128 + 255 * (code - count / 2) / (count - 1);
}

Image gray_of(const Image& color) {
  return make_image(color.size, 1, [&](int x, int y, int) {
    const double sum = 19595 * color.at(x, y, 0) + 38470 * color.at(x, y, 1) + 7471 * color.at(x, y, 2);
    return std::round(sum / 65536);
  });
}

Image luma_of(const Picture& picture) {
  const PictureFormat& format = picture.format;
  if (format.layout == PixelLayout::kRgb) {
    return gray_of(picture.pixels);
  }
  const Image levels = rounded(make_image(
      format.stored, 1, [&](int x, int y, int) { return level_of(format, 0, picture.pixels.at(x, y)); }));
  return rounded(make_image(format.stored, 1, [&](int x, int y, int) {
    return format.full_range ? levels.at(x, y) : (levels.at(x, y) - 16) * 255 / 219;
  }));
}

Image color_of(const Picture& picture) {
  if (picture.format.layout == PixelLayout::kRgb) {
    return picture.pixels;
  }
  const std::array<double, 3> weights = luma_weights(picture.format.matrix);
  return make_image(picture.format.stored, 3, [&](int x, int y, int channel) {
    const double luma = luma_at(picture, x, y);
    const double red = luma + 2 * (1 - weights[0]) * chroma_at(picture, x, y, 1);
    const double blue = luma + 2 * (1 - weights[2]) * chroma_at(picture, x, y, 0);
    const double green = (luma - weights[0] * red - weights[2] * blue) / weights[1];
    return 255 * std::clamp(std::array{red, green, blue}[channel], 0.0, 1.0);
  });
}

}  // namespace skysift::reference
