#include <algorithm>
#include <random>

#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {
namespace {

/// The top left of a frame, and beside it a right view with noise, of sloping ground with blocks on it.
Bytes stereo_pair(const Bytes& gray, int pitch, const Port& view) {
  const Size size = view.image_size();
  std::minstd_rand random(1);
  Bytes pair(2 * view.bytes());
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const bool is_block = x % 300 < 100 && y % 200 < 80;
      const int disparity = 8 + 32 * y / size.height + (is_block ? 20 : 0);
      const int right = std::to_integer<int>(gray[y * pitch + std::min(x + disparity, pitch - 1)]);
      const int noise = static_cast<int>(random() % 5) - 2;
      pair[y * size.width + x] = gray[y * pitch + x];
      pair[view.bytes() + y * size.width + x] = static_cast<std::byte>(std::clamp(right + noise, 0, 255));
    }
  }
  return pair;
}

/// One pair fills a device, unless it is small.
void add_stereo(const Bench& bench, const std::string& label, Size size, const Settings& settings) {
  const int frames = bench.is_small() && !label.ends_with("one_frame") ? bench.batch() : 1;
  bench.add(label, [=] {
    const Port view = Port::image(kGrayImage, size);
    return Case{{bench.backend, "stereo", settings, {view, view}, frames},
                {stereo_pair(bench.clip.grays[0], bench.size().width, view)}};
  });
}

}  // namespace

void add_stereo_benchmarks(const Bench& bench) {
  for (const std::string variant : {"full", "libsgm", "symmetric"}) {
    bench.add_on_gray("census_" + variant, "census", {{"variant", variant}});
    bench.add_on_gray("census_" + variant + "_one_frame", "census", {{"variant", variant}}, 1);
  }
  constexpr Size kSmall{1024, 440};
  for (const std::string paths : {"4", "8"}) {
    const std::string label = "stereo_" + paths + "_paths";
    add_stereo(bench, label, bench.size(), {{"paths", paths}});
    add_stereo(bench, label + "_one_frame", bench.size(), {{"paths", paths}});
    for (const std::string disparities : {"64", "256"}) {
      add_stereo(bench, label + "_" + disparities, bench.size(),
                 {{"paths", paths}, {"disparities", disparities}});
    }
    if (bench.size().width >= kSmall.width && bench.size().height >= kSmall.height) {
      add_stereo(bench, label + "_1024x440", kSmall, {{"paths", paths}});
    }
  }
}

}  // namespace skysift::testing
