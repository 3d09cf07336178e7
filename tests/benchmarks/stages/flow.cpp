#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {
namespace {

/// From each of the clip's frames to the next.
Case flowing(const Bench& bench, const Settings& settings, int frames) {
  const Port gray = Port::image(kGrayImage, bench.size());
  Case result{{bench.backend, "flow", settings, {gray, gray}, frames}, {}};
  for (int frame = 0; frame < frames; ++frame) {
    const Bytes& next = bench.clip.gray(frame + 1);
    Bytes& pair = result.inputs.emplace_back(bench.clip.gray(frame));
    pair.insert(pair.end(), next.begin(), next.end());
  }
  return result;
}

}  // namespace

void add_flow_benchmarks(const Bench& bench) {
  for (const std::string quality : {"fast", "accurate"}) {
    const Settings plain{{"quality", quality}};
    const Settings checked{{"quality", quality}, {"cross_check", "true"}};
    bench.add("flow_" + quality, [=] { return flowing(bench, plain, bench.batch()); });
    bench.add("flow_" + quality + "_one_frame", [=] { return flowing(bench, plain, 1); });
    bench.add("flow_" + quality + "_checked", [=] { return flowing(bench, checked, bench.batch()); });
  }
}

}  // namespace skysift::testing
