#include "pipeline/sinks/images/encode_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/graph/kinds.h"
#include "pipeline/media/images/encode_image.h"

namespace skysift {
namespace {

constexpr double kStepsPerPixel = 256;
constexpr double kStepsPerMetre = 1000;

bool is_distance(Kind kind) {
  return kind == kDisparity || kind == kDepth;
}

Size size_of(const Array& plane) {
  return {static_cast<int>(plane.spec.shape.at(1)), static_cast<int>(plane.spec.shape.at(0))};
}

std::span<const float> floats_in(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

}  // namespace

bool fits_deep_png(Kind kind) {
  return is_distance(kind) || kind == kGray16Image;
}

bool fits_pfm(Kind kind) {
  return is_distance(kind) || kind == kFloatGrayImage || kind == kFloatColorImage;
}

DeepPng to_deep_png(const Message& message, std::optional<double> scale) {
  const Array& plane = message.arrays.at(0);
  if (!is_distance(message.kind)) {
    return {encode_png({size_of(plane), 1, plane.bytes, sizeof(std::uint16_t)})};
  }
  DeepPng png{{}, scale.value_or(message.kind == kDepth ? kStepsPerMetre : kStepsPerPixel)};
  std::vector<std::uint16_t> levels(size_of(plane).area());
  for (std::size_t index = 0; const float value : floats_in(plane.bytes)) {
    const double level = value * png.scale + 0.5;
    const bool fits = value >= 0 && level < 65536;
    levels[index++] = fits ? static_cast<std::uint16_t>(std::max(level, 1.0)) : 0;
    png.out_of_range += !fits && !std::isnan(value) ? 1 : 0;
  }
  png.bytes = encode_png({size_of(plane), 1, std::as_bytes(std::span(levels)), sizeof(std::uint16_t)});
  return png;
}

std::vector<std::byte> to_pfm(const Message& message) {
  const Array& plane = message.arrays.at(0);
  const Size size = size_of(plane);
  // The negative scale stands for little-endian floats. The rows run from the bottom up.
  const std::string header = fmt::format("{}\n{} {}\n-1.0\n", message.kind == kFloatColorImage ? "PF" : "Pf",
                                         size.width, size.height);
  std::vector<std::byte> file(header.size() + plane.bytes.size());
  auto out = std::ranges::copy(std::as_bytes(std::span(header)), file.begin()).out;
  const std::size_t row_bytes = plane.bytes.size() / size.height;
  const float invalid = is_distance(message.kind) ? INFINITY : NAN;
  std::vector<float> row(row_bytes / sizeof(float));
  for (int y = size.height - 1; y >= 0; --y) {
    std::ranges::transform(floats_in(plane.bytes.subspan(y * row_bytes, row_bytes)), row.begin(),
                           [invalid](float value) { return std::isnan(value) ? invalid : value; });
    out = std::ranges::copy(std::as_bytes(std::span(row)), out).out;
  }
  return file;
}

}  // namespace skysift
