#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {
namespace {

/// The clip's frames as colour images, forwards and then back, so that repeating the batch makes no jump.
std::vector<Bytes> there_and_back(const Clip& clip, int frames) {
  std::vector<Bytes> images;
  for (int frame = 0; frame < frames; ++frame) {
    Bytes& image = images.emplace_back();
    for (const std::byte gray :
         std::span(clip.gray(std::min(frame, frames - frame))).first(clip.format.displayed().area())) {
      image.insert(image.end(), sizeof(Rgb), gray);
    }
  }
  return images;
}

}  // namespace

void add_retarget_benchmarks(const Bench& bench) {
  const auto add = [&](const std::string& label, const Settings& settings, int frames) {
    bench.add(label, [=] {
      return Case{{bench.backend, "retarget", settings, {Port::image(kColorImage, bench.size())}, frames},
                  there_and_back(bench.clip, frames)};
    });
  };
  const std::string width = std::to_string(bench.size().width * 3 / 4);
  const std::string height = std::to_string(bench.size().height * 3 / 4);
  add("retarget_exact_one_frame", {{"mode", "exact"}, {"width", width}}, 1);
  add("retarget_exact_batch", {{"mode", "exact"}, {"width", width}}, bench.batch());
  add("retarget_coherent", {{"width", width}}, bench.batch());
  add("retarget_coherent_one_frame", {{"width", width}}, 1);
  add("retarget_coherent_square", {{"aspect", "1:1"}}, bench.batch());
  add("retarget_coherent_both", {{"width", width}, {"height", height}}, bench.batch());
}

}  // namespace skysift::testing
