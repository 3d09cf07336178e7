// Times stages with their frames already on the device, and their results left there.
//
//   skysift_benchmarks [--benchmark_filter=...] VIDEO...
//
// Each video gives the frames for one size. The figures to read are ms_per_frame and ms_of_a_copy.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <span>

#include "pipeline/core/error.h"
#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {

void add_color_benchmarks(const Bench& bench);
void add_convolve_benchmarks(const Bench& bench);
void add_feature_benchmarks(const Bench& bench);
void add_field_benchmarks(const Bench& bench);
void add_flow_benchmarks(const Bench& bench);
void add_image_benchmarks(const Bench& bench);
void add_matching_benchmarks(const Bench& bench);
void add_retarget_benchmarks(const Bench& bench);
void add_rig_benchmarks(const Bench& bench);
void add_stabilization_benchmarks(const Bench& bench);
void add_stereo_benchmarks(const Bench& bench);

namespace {

// clang-format off
constexpr void (*kFamilies[])(const Bench&) = {
    add_color_benchmarks,
    add_convolve_benchmarks,
    add_feature_benchmarks,
    add_field_benchmarks,
    add_flow_benchmarks,
    add_image_benchmarks,
    add_matching_benchmarks,
    add_retarget_benchmarks,
    add_rig_benchmarks,
    add_stabilization_benchmarks,
    add_stereo_benchmarks,
};
// clang-format on

void run(std::span<char*> videos) {
  std::vector<Backend> backends;
  backends.push_back(open_cpu_backend());
  try {
    backends.push_back(open_cuda_backend());
  } catch (const Error& error) {
    fmt::print(stderr, "No GPU: {}\n", error.what());
  }
  std::vector<Clip> clips;
  for (const char* video : videos) {
    clips.push_back(read_clip(backends[0], video));
  }
  for (const Backend& backend : backends) {
    for (const Clip& clip : clips) {
      for (const auto add_benchmarks : kFamilies) {
        add_benchmarks({backend, clip});
      }
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace skysift::testing

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc < 2) {
    std::fputs("usage: skysift_benchmarks [--benchmark_filter=REGEX] VIDEO...\n", stderr);
    return 2;
  }
  try {
    skysift::testing::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
