#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {

void add_feature_benchmarks(const Bench& bench) {
  bench.add_on_gray("sift", "sift", {});
  bench.add_on_gray("sift_one_frame", "sift", {}, 1);
  bench.add_on_gray("sift_upscale", "sift", {{"upscale", "true"}});
}

}  // namespace skysift::testing
