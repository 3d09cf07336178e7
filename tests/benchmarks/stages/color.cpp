// The colour path: from decoded pictures to images and back to YUV, and the rendering of fields.

#include <algorithm>
#include <span>

#include "pipeline/graph/kinds.h"
#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {
namespace {

constexpr Orientation kQuarterTurn{.transpose = true, .mirror_x = true};
constexpr Orientation kHalfTurn{.mirror_x = true, .mirror_y = true};

/// 4:2:0 as the back end's decoder leaves it.
PictureFormat decoded_format(const Bench& bench, bool is_deep, Orientation orientation) {
  const bool is_host = bench.backend.device->is_host();
  const int deep_bits = is_host ? 2 : 8;
  return {.stored = bench.size(),
          .layout = is_host ? PixelLayout::kPlanar : PixelLayout::kSemiPlanar,
          .extra_bits = is_deep ? deep_bits : 0,
          .chroma_shift_x = 1,
          .chroma_shift_y = 1,
          .orientation = orientation,
          .padding_bits = is_deep ? deep_bits - 2 : 0};
}

PictureFormat in_full_range(PictureFormat format) {
  format.full_range = true;
  return format;
}

/// 4:2:2 or 4:4:4, as photos and some cameras have it.
PictureFormat planar_format(const Bench& bench, int shift_x, int extra_bits) {
  return {.stored = bench.size(),
          .layout = PixelLayout::kPlanar,
          .extra_bits = extra_bits,
          .chroma_shift_x = shift_x,
          .orientation = {}};
}

void add_on_pictures(const Bench& bench, const std::string& suffix, const PictureFormat& format) {
  const std::size_t luma_bytes = format.stored.area() * (format.sample_bytes() + 1);
  bench.add("luma" + suffix, [=] {
    return Case{
        {bench.backend, kGrayImage, format, bench.batch()}, {bench.clip.filling(format.bytes())}, luma_bytes};
  });
  bench.add("color_frame" + suffix, [=] {
    return Case{{bench.backend, kColorImage, format, bench.batch()}, {bench.clip.filling(format.bytes())}};
  });
  bench.add("color_yuv_of_picture" + suffix, [=] {
    return Case{{bench.backend, "yuv", {}, {}, bench.batch(), format}, {bench.clip.filling(format.bytes())}};
  });
}

void add_on_field(const Bench& bench, const std::string& label, Kind kind, int channels) {
  bench.add(label, [=] {
    const Port port = Port::plane(kind, "field", kFloat32, bench.size(), channels);
    const Bytes levels = bench.clip.filling(bench.size().area() * channels);
    std::vector<float> values(levels.size());
    std::ranges::transform(levels, values.begin(),
                           [](std::byte level) { return static_cast<float>(level) - 100; });
    const auto bytes = std::as_bytes(std::span(values));
    return Case{{bench.backend, "colorize", {}, {port}, bench.batch()}, {Bytes(bytes.begin(), bytes.end())}};
  });
}

}  // namespace

void add_color_benchmarks(const Bench& bench) {
  add_on_pictures(bench, "", decoded_format(bench, false, {}));
  add_on_pictures(bench, "_10_bits", decoded_format(bench, true, {}));
  add_on_pictures(bench, "_10_bits_full_range", in_full_range(decoded_format(bench, true, {})));
  add_on_pictures(bench, "_10_bits_turned", decoded_format(bench, true, kQuarterTurn));
  add_on_pictures(bench, "_turned", decoded_format(bench, false, kQuarterTurn));
  add_on_pictures(bench, "_upside_down", decoded_format(bench, false, kHalfTurn));
  add_on_pictures(bench, "_422", planar_format(bench, 1, 0));
  add_on_pictures(bench, "_422_10_bits", planar_format(bench, 1, 2));
  add_on_pictures(bench, "_444", planar_format(bench, 0, 0));
  const Port color = Port::image(kColorImage, bench.size());
  bench.add_on_port("color_yuv_of_image", "yuv", {}, color);
  bench.add_on_port("color_yuv_of_image_10_bits", "yuv", {{"bits", "10"}}, color);
  bench.add_on_gray("color_yuv_of_gray", "yuv", {});
  add_on_field(bench, "color_offsets", kOffsets, 2);
  add_on_field(bench, "color_disparity", kDisparity, 1);
  add_on_field(bench, "color_depth", kDepth, 1);
  add_on_field(bench, "color_float_gray", kFloatGrayImage, 1);
}

}  // namespace skysift::testing
