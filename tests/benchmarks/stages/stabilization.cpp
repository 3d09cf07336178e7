#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {

void add_stabilization_benchmarks(const Bench& bench) {
  const std::size_t bytes = bench.size().area() * sizeof(Rgb);
  bench.add("stabilize", [=] {
    Bytes color;
    for (std::size_t channel = 0; channel < sizeof(Rgb); ++channel) {
      const Bytes& gray = bench.clip.grays[channel];
      color.insert(color.end(), gray.begin(), gray.end());
    }
    color.resize(bytes);
    return Case{{bench.backend, "stabilize", {}, {Port::image(kColorImage, bench.size())}, bench.batch()},
                {color}};
  });
}

}  // namespace skysift::testing
