#include "stages/fields/planning.h"
#include "tests/benchmarks/stages/bench.h"

// A label ends in the bytes that the stage must read and write for each pixel.

namespace skysift::testing {
namespace {

/// A drone that flies 60 pixels a frame and turns by a degree, over roofs that move 12 pixels further. The
/// ground beside them is hidden.
FieldVector flight_offset(Size size, int x, int y) {
  const bool is_roof = x % 331 < 120 && y % 257 < 90;
  const bool is_hidden = x % 331 < 120 && y % 257 >= 90 && y % 257 < 96;
  const PixelPoint centre{size.width / 2, size.height / 2};
  const FieldVector ground{7.3F - 0.0175F * static_cast<float>(y - centre.y),
                           60.2F + 0.0175F * static_cast<float>(x - centre.x)};
  return is_hidden ? invalid_vector() : ground + PixelPoint{0, is_roof ? 12 : 0};
}

void append_input(Bytes& bytes, const Port& port, const Bytes& gray) {
  const Size size = port.image_size();
  const std::size_t start = bytes.size();
  bytes.resize(start + port.bytes());
  if (port.kind() == kOffsets || port.kind() == kCoordinates) {
    auto* vectors = reinterpret_cast<FieldVector*>(&bytes[start]);
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        *vectors++ = flight_offset(size, x, y) + (port.kind() == kOffsets ? PixelPoint{} : PixelPoint{x, y});
      }
    }
    return;
  }
  const std::size_t channels = port.kind() == kColorImage ? 3 : 1;
  for (std::size_t index = 0; index < size.area() * channels; ++index) {
    bytes[start + index] = gray[index / channels];
  }
}

}  // namespace

void add_field_benchmarks(const Bench& bench) {
  const auto add = [&](const std::string& label, const std::string& type, const Settings& settings,
                       const std::vector<Port>& ports) {
    bench.add("field_" + label, [=] {
      Bytes bytes;
      for (const Port& port : ports) {
        append_input(bytes, port, bench.clip.grays.front());
      }
      const std::size_t moved = bench.size().area() * std::stoi(label.substr(label.rfind('_') + 1));
      return Case{{bench.backend, type, settings, ports, bench.batch()}, {bytes}, moved};
    });
  };
  const Size size = bench.size();
  const Port offsets = field_port(kOffsets, size);
  const Port coordinates = field_port(kCoordinates, size);
  const Port gray = Port::image(kGrayImage, size);
  const Port color = Port::image(kColorImage, size);
  add("identity_8", "identity", {}, {gray});
  add("offset_to_coord_16", "offset_to_coord", {}, {offsets});
  add("coord_to_offset_16", "coord_to_offset", {}, {coordinates});
  add("scale_16", "scale", {{"x", "2"}}, {offsets});
  add("upsample_10", "upsample", {}, {field_port(kOffsets, {size.width / 2, size.height / 2})});
  add("invert_16", "invert", {}, {offsets});
  add("invert_with_prior_24", "invert_with_prior", {}, {offsets, offsets});
  add("overlay_24", "overlay", {}, {offsets, offsets});
  add("mask_gray_10", "mask_image", {}, {gray, offsets});
  add("mask_color_14", "mask_image", {}, {color, offsets});
  add("mask_flow_17", "mask_flow", {}, {offsets, gray});
  add("valid_mask_9", "valid_mask", {}, {offsets});
  add("visualize_11", "visualize", {{"max", "80"}, {"signed", "true"}}, {offsets});
  add("warp_gray_10", "warp", {}, {gray, offsets});
  add("warp_color_14", "warp", {}, {color, offsets});
  add("warp_alpha_10", "warp", {{"alpha", "true"}}, {gray, offsets});
  add("bilinear_gray_10", "remap_bilinear", {}, {gray, coordinates});
  add("floor_gray_10", "remap_floor", {}, {gray, coordinates});
  add("floor_color_14", "remap_floor", {}, {color, coordinates});
}

}  // namespace skysift::testing
