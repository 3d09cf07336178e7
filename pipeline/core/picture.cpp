#include "pipeline/core/picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/error.h"

namespace skysift {
namespace {

Size turned(Size size, const Orientation& orientation) {
  return orientation.transpose ? Size{size.height, size.width} : size;
}

}  // namespace

void check_picture_size(Size size) {
  if (!is_within_limits(size)) {
    throw Error(fmt::format("a picture of {}x{} is past the limit of {} pixels a side and {} megapixels",
                            size.width, size.height, kMaxPictureSide, kMaxPicturePixels / 1'000'000));
  }
}

std::size_t PictureFormat::bytes() const {
  switch (layout) {
    case PixelLayout::kLuma:
      return stored.area() * sample_bytes();
    case PixelLayout::kRgb:
      return stored.area() * sizeof(Rgb);
    default:
      return (stored.area() + 2 * chroma().area()) * sample_bytes();
  }
}

Size PictureFormat::upright() const {
  return turned(stored, orientation);
}

Size PictureFormat::displayed() const {
  const double width = std::clamp(std::round(stored.width * pixel_aspect), 1.0, 1e9);
  return turned({static_cast<int>(width), stored.height}, orientation);
}

}  // namespace skysift
