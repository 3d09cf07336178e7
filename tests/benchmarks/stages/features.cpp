#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {

void add_feature_benchmarks(const Bench& bench) {
  bench.add_on_gray("sift", "sift", {});
  bench.add_on_gray("sift_one_frame", "sift", {}, 1);
  bench.add_on_gray("sift_upscale", "sift", {{"upscale", "true"}});
  bench.add_on_gray("octaves", "octaves", {});
  bench.add_on_gray("resize_half", "resize", {{"width", std::to_string(bench.size().width / 2)}});
  bench.add("luma", [=] {
    return Case{{bench.backend, kGrayImage, bench.clip.format, bench.batch()}, bench.clip.pictures};
  });
}

}  // namespace skysift::testing
