#include "tests/conformance/support/scenes.h"

#include "tests/conformance/support/random.h"

namespace skysift::conformance {
namespace {

using reference::make_image;
using reference::rounded;

/// Adds heights that are drawn every `spacing` pixels, and joined by straight slopes.
void add_hills(Image& image, int spacing, double height, Random& random) {
  const Size grid{image.size.width / spacing + 2, image.size.height / spacing + 2};
  const Image knots = make_image(grid, 1, [&](int, int, int) { return random.between(-height, height); });
  const auto mix = [](double from, double to, double share) { return from + (to - from) * share; };
  for (int y = 0; y < image.size.height; ++y) {
    const int row = y / spacing;
    const double down = static_cast<double>(y % spacing) / spacing;
    for (int x = 0; x < image.size.width; ++x) {
      const int column = x / spacing;
      const double left = mix(knots.at(column, row), knots.at(column, row + 1), down);
      const double right = mix(knots.at(column + 1, row), knots.at(column + 1, row + 1), down);
      image.at(x, y) += mix(left, right, static_cast<double>(x % spacing) / spacing);
    }
  }
}

}  // namespace

Image noise(Size size, int channels, int seed) {
  Random random(seed);
  return make_image(size, channels, [&](int, int, int) { return random.below(256); });
}

std::vector<Image> noise_frames(Size size, int channels, int count) {
  std::vector<Image> frames;
  for (int frame = 0; frame < count; ++frame) {
    frames.push_back(noise(size, channels, frame));
  }
  return frames;
}

Image terrain(Size size, int seed) {
  Random random(seed);
  Image image(size, 1, 128);
  // Prime spacings keep the keypoints from favouring any row or column.
  add_hills(image, 1, 30, random);
  for (const int spacing : {5, 13, 29, 67, 149}) {
    add_hills(image, spacing, 400.0 / spacing + 4, random);
  }
  return rounded(image);
}

Image checkerboard(Size size, int square) {
  return make_image(size, 1, [&](int x, int y, int) { return (x / square + y / square) % 2 * 255; });
}

Image faded(const Image& gray, double gain) {
  return rounded(
      make_image(gray.size, 1, [&](int x, int y, int) { return 128 + (gray.at(x, y) - 128) * gain; }));
}

std::vector<Size> awkward_sizes() {
  return {{1, 1},   {1, 35},   {35, 1},   {2, 3},    {15, 17}, {16, 16},
          {17, 15}, {255, 17}, {256, 16}, {257, 15}, {513, 33}};
}

}  // namespace skysift::conformance
