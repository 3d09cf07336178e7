#include <fmt/format.h>

#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {
namespace {

/// Matches each of the clip's frames to the next.
Case matching(const Bench& bench, int keypoints, int frames) {
  StageRunner sift(bench.backend, "sift", {{"max_keypoints", std::to_string(keypoints)}},
                   {Port::image(kGrayImage, bench.size())}, 1);
  Case result{{bench.backend, "match", {}, {sift.output_port(), sift.output_port()}, frames}, {}};
  for (int frame = 0; frame <= frames; ++frame) {
    sift.set_input(0, bench.clip.gray(frame));
    sift.enqueue();
    const Bytes features = sift.output(0);
    if (frame > 0) {
      result.inputs.back().insert(result.inputs.back().end(), features.begin(), features.end());
    }
    result.inputs.push_back(features);
  }
  return result;
}

Case estimating(const Bench& bench, const std::string& model) {
  Case match = matching(bench, 4096, bench.batch());
  Case result{{bench.backend, "motion", {{"model", model}}, {match.runner.output_port()}, bench.batch()}, {}};
  for (int frame = 0; frame < bench.batch(); ++frame) {
    match.runner.set_input(frame, match.inputs[frame]);
  }
  match.runner.enqueue();
  for (int frame = 0; frame < bench.batch(); ++frame) {
    result.inputs.push_back(match.runner.output(frame));
  }
  return result;
}

}  // namespace

void add_matching_benchmarks(const Bench& bench) {
  for (const int keypoints : {1500, 4096, 8192}) {
    bench.add(fmt::format("match_{}", keypoints), [=] { return matching(bench, keypoints, bench.batch()); });
    bench.add(fmt::format("match_{}_one_frame", keypoints), [=] { return matching(bench, keypoints, 1); });
  }
  for (const std::string model : {"similarity", "homography", "fundamental"}) {
    bench.add("motion_" + model, [=] { return estimating(bench, model); });
  }
}

}  // namespace skysift::testing
