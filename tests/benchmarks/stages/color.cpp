// The colour path: into RGB, back to YUV, and the rendering of fields.

#include <algorithm>
#include <span>

#include "pipeline/graph/kinds.h"
#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {
namespace {

/// None of these kernels' times depend on the values, so the clip's luma is repeated to fill the input.
Bytes filled(const Clip& clip, std::size_t bytes) {
  Bytes frame;
  while (frame.size() < bytes) {
    frame.insert(frame.end(), clip.pictures[0].begin(), clip.pictures[0].end());
  }
  frame.resize(bytes);
  return frame;
}

Case case_of(StageRunner runner, const Bytes& input) {
  return {std::move(runner), {input}};
}

/// 4:2:0 as the back end's decoder leaves it.
PictureFormat decoded_format(const Bench& bench, bool is_deep, Orientation orientation) {
  const bool is_host = bench.backend.device->is_host();
  const int deep_bits = is_host ? 2 : 8;
  return {.stored = bench.size(),
          .layout = is_host ? PixelLayout::kPlanar : PixelLayout::kSemiPlanar,
          .extra_bits = is_deep ? deep_bits : 0,
          .chroma_shift_x = 1,
          .chroma_shift_y = 1,
          .orientation = orientation};
}

void add_on_pictures(const Bench& bench, const std::string& suffix, const PictureFormat& format) {
  bench.add("color_frame" + suffix, [=] {
    return case_of({bench.backend, kColorImage, format, bench.batch()}, filled(bench.clip, format.bytes()));
  });
  bench.add("color_yuv_of_picture" + suffix, [=] {
    return case_of({bench.backend, "yuv", {}, {}, bench.batch(), format}, filled(bench.clip, format.bytes()));
  });
}

void add_on_field(const Bench& bench, const std::string& label, Kind kind, int channels) {
  bench.add(label, [=] {
    const Port port = Port::plane(kind, "field", kFloat32, bench.size(), channels);
    const Bytes levels = filled(bench.clip, bench.size().area() * channels);
    std::vector<float> values(levels.size());
    std::ranges::transform(levels, values.begin(),
                           [](std::byte level) { return static_cast<float>(level) - 100; });
    const auto bytes = std::as_bytes(std::span(values));
    return case_of({bench.backend, "colorize", {}, {port}, bench.batch()}, {bytes.begin(), bytes.end()});
  });
}

}  // namespace

void add_color_benchmarks(const Bench& bench) {
  add_on_pictures(bench, "", decoded_format(bench, false, {}));
  add_on_pictures(bench, "_10_bits", decoded_format(bench, true, {}));
  add_on_pictures(bench, "_turned", decoded_format(bench, false, {.transpose = true, .mirror_x = true}));
  bench.add("color_yuv_of_image", [=] {
    const Port image = Port::image(kColorImage, bench.size());
    return case_of({bench.backend, "yuv", {}, {image}, bench.batch()}, filled(bench.clip, image.bytes()));
  });
  add_on_field(bench, "color_offsets", kOffsets, 2);
  add_on_field(bench, "color_disparity", kDisparity, 1);
  add_on_field(bench, "color_depth", kDepth, 1);
  add_on_field(bench, "color_float_gray", kFloatGrayImage, 1);
}

}  // namespace skysift::testing
