#include "tests/conformance/support/pictures.h"

#include <cstdint>

#include "tests/conformance/support/random.h"

namespace skysift::conformance {
namespace {

void append_samples(Bytes& bytes, const Image& image, int extra_bits) {
  for (const double value : image.values) {
    const auto sample = static_cast<std::uint16_t>(value);
    bytes.push_back(static_cast<std::byte>(sample & 0xFF));
    if (extra_bits > 0) {
      bytes.push_back(static_cast<std::byte>(sample >> 8));
    }
  }
}

Image channel_of(const Image& image, int channel) {
  return reference::make_image(image.size, 1, [&](int x, int y, int) { return image.at(x, y, channel); });
}

}  // namespace

Picture noise_picture(const PictureFormat& format, int seed) {
  Random random(seed);
  const auto draw = [&](int, int, int) {
    return random.below(256 << (format.extra_bits - format.padding_bits)) << format.padding_bits;
  };
  const int channels = format.layout == PixelLayout::kRgb ? 3 : 1;
  Picture picture{format, reference::make_image(format.stored, channels, draw), std::nullopt};
  if (format.layout == PixelLayout::kPlanar || format.layout == PixelLayout::kSemiPlanar) {
    const Size size{((format.stored.width - 1) >> format.chroma_shift_x) + 1,
                    ((format.stored.height - 1) >> format.chroma_shift_y) + 1};
    picture.chroma = reference::make_image(size, 2, draw);
  }
  return picture;
}

Bytes bytes_of(const Picture& picture) {
  const PictureFormat& format = picture.format;
  Bytes bytes;
  append_samples(bytes, picture.pixels, format.extra_bits);
  if (format.layout == PixelLayout::kSemiPlanar) {
    append_samples(bytes, picture.chroma.value(), format.extra_bits);
  } else if (format.layout == PixelLayout::kPlanar) {
    append_samples(bytes, channel_of(picture.chroma.value(), 0), format.extra_bits);
    append_samples(bytes, channel_of(picture.chroma.value(), 1), format.extra_bits);
  }
  EXPECT_EQ(bytes.size(), format.bytes());
  return bytes;
}

std::vector<PictureFormat> storage_formats(Size stored) {
  struct Planes {
    PixelLayout layout;
    int shift_x, shift_y;
  };
  const std::vector<Planes> all_planes{
      {PixelLayout::kLuma, 0, 0},       {PixelLayout::kPlanar, 0, 0},     {PixelLayout::kPlanar, 1, 0},
      {PixelLayout::kPlanar, 0, 1},     {PixelLayout::kPlanar, 1, 1},     {PixelLayout::kPlanar, 2, 0},
      {PixelLayout::kSemiPlanar, 0, 0}, {PixelLayout::kSemiPlanar, 1, 0}, {PixelLayout::kSemiPlanar, 1, 1}};

  std::vector<PictureFormat> formats{
      {.stored = stored, .layout = PixelLayout::kRgb, .full_range = true, .orientation = {}}};
  for (const Planes& planes : all_planes) {
    for (const int extra_bits : {0, 2, 8}) {
      for (const bool full_range : {false, true}) {
        formats.push_back({.stored = stored,
                           .layout = planes.layout,
                           .extra_bits = extra_bits,
                           .chroma_shift_x = planes.shift_x,
                           .chroma_shift_y = planes.shift_y,
                           .full_range = full_range,
                           .orientation = {}});
      }
    }
    formats.push_back(formats.back());
    formats.back().padding_bits = 6;
  }
  return formats;
}

std::vector<Orientation> all_orientations() {
  std::vector<Orientation> orientations;
  for (int bits = 0; bits < 8; ++bits) {
    orientations.push_back(
        {.transpose = (bits & 4) != 0, .mirror_x = (bits & 2) != 0, .mirror_y = (bits & 1) != 0});
  }
  return orientations;
}

}  // namespace skysift::conformance
