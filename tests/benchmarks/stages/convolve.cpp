#include <fmt/ranges.h>

#include <cmath>
#include <cstring>

#include "pipeline/graph/kinds.h"
#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {
namespace {

/// A Gaussian, which is separable, or a cone, which is not.
Settings kernel_of(int side, bool is_separable) {
  Options::Table kernel(side);
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const double distance = std::hypot(x - side / 2, y - side / 2) / side;
      kernel[y].push_back(is_separable ? std::exp(-8 * distance * distance) : 1 - distance);
    }
  }
  return {{"kernel", fmt::format("{}", kernel)}};
}

/// The gray's bytes, or their levels as floats, fill the port.
Bytes input_from(const Bytes& gray, const Port& port) {
  const ArraySpec& array = port.arrays().front();
  Bytes bytes(array.bytes());
  const std::size_t channels = array.shape.size() == 2 ? 1 : 3;
  for (std::size_t index = 0; index < bytes.size() / array.dtype.bytes; ++index) {
    if (array.dtype == kUint8) {
      bytes[index] = gray[index / channels];
    } else {
      const float level = std::to_integer<int>(gray[index / channels]) / 255.0F;
      std::memcpy(&bytes[index * sizeof(level)], &level, sizeof(level));
    }
  }
  return bytes;
}

}  // namespace

void add_convolve_benchmarks(const Bench& bench) {
  const auto add = [&](const std::string& label, const Settings& settings, const Port& port,
                       std::optional<int> frames = {}) {
    bench.add("convolve_" + label, [=] {
      return Case{{bench.backend, "convolve", settings, {port}, frames.value_or(bench.batch())},
                  {input_from(bench.clip.grays.front(), port)}};
    });
  };
  const Size size = bench.size();
  const Port floats = Port::plane(kFloatGrayImage, "image", kFloat32, size);
  for (int side = 2; side <= 7; ++side) {
    add("box_" + std::to_string(side), {{"box", std::to_string(side)}}, floats);
  }
  for (const int side : {3, 5, 7, 15, 31}) {
    add("general_" + std::to_string(side), kernel_of(side, false), floats);
    add("separable_" + std::to_string(side), kernel_of(side, true), floats);
  }
  const Settings general = kernel_of(7, false);
  add("one_frame_7", general, floats, 1);
  add("odd_width_7", general, Port::plane(kFloatGrayImage, "image", kFloat32, {size.width - 1, size.height}));
  add("gray_bytes_7", general, Port::image(kGrayImage, size));
  add("color_bytes_7", general, Port::image(kColorImage, size));
}

}  // namespace skysift::testing
