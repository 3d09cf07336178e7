// Stages from one image to another.

#include <string>
#include <utility>

#include "pipeline/graph/kinds.h"
#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {
namespace {

void add_resizing(const Bench& bench, const std::string& prefix, const Port& image) {
  const auto add = [&](const std::string& label, double factor) {
    const int width = static_cast<int>(factor * bench.size().width);
    bench.add_on_port(prefix + label, "resize", {{"width", std::to_string(width)}}, image);
  };
  add("sixteenth", 1.0 / 16);
  add("sixth", 1.0 / 6);
  add("half", 0.5);
  add("five_sixths", 5.0 / 6);
  add("three_halves", 1.5);
}

/// What `type` makes of the clip's first frame.
std::pair<Port, Bytes> result_of(const Bench& bench, const std::string& type) {
  StageRunner runner(bench.backend, type, {}, {Port::image(kGrayImage, bench.size())}, 1);
  runner.set_input(0, bench.clip.grays.front());
  runner.enqueue();
  return {runner.output_port(), runner.output(0)};
}

Case dog_case(const Bench& bench) {
  const auto [port, octaves] = result_of(bench, "octaves");
  return {{bench.backend, "dog", {}, {port}, bench.batch()}, {octaves}};
}

Case draw_case(const Bench& bench, const Port& image) {
  auto [port, features] = result_of(bench, "sift");
  port.placement = image.placement;
  Bytes input = bench.clip.filling(image.bytes());
  input.insert(input.end(), features.begin(), features.end());
  return {{bench.backend, "draw", {}, {image, port}, bench.batch()}, {input}, 2 * image.bytes()};
}

}  // namespace

void add_image_benchmarks(const Bench& bench) {
  const Size size = bench.size();
  const Port gray = Port::image(kGrayImage, size);
  const Port color = Port::image(kColorImage, size);
  bench.add_on_port("grayscale_of_color", "grayscale", {}, color);
  bench.add_on_port("grayscale_of_color_16_bits", "grayscale", {{"bits", "16"}}, color);
  const Settings window{{"x", "5"}, {"y", "3"}};
  const std::size_t kept = Size{size.width - 5, size.height - 3}.area();
  bench.add_on_port("crop_gray", "crop", window, gray, 2 * kept);
  bench.add_on_port("crop_color", "crop", window, color, 2 * kept * sizeof(Rgb));
  add_resizing(bench, "resize_", gray);
  add_resizing(bench, "resize_color_", color);
  bench.add_on_gray("octaves", "octaves", {});
  bench.add("dog", [=] { return dog_case(bench); });
  bench.add("draw", [=] { return draw_case(bench, color); });
}

}  // namespace skysift::testing
