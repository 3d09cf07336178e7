// What stages keep from frame to frame, with coherent seams as the stage.

#include <gmock/gmock.h>

#include <random>

#include "config/load_graph.h"
#include "pipeline/intake/finding/find_inputs.h"
#include "pipeline/run/runner.h"
#include "stages/catalog.h"
#include "stages/cpu/cpu_kernels.h"
#include "tests/unit/run/counting_device.h"
#include "tests/unit/run/keeping_sink.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

constexpr Size kSize{96, 48};
constexpr int kFrames = 30;

/// A frame of a pan over blocks, whose contrast comes and goes in bands.
std::string frame_of(int seed, int n) {
  std::mt19937 random(seed);
  std::vector<int> blocks(1024);
  std::ranges::generate(blocks, [&] { return static_cast<int>(random() % 64); });
  std::string pixels;
  for (int y = 0; y < kSize.height; ++y) {
    for (int x = n; x < n + kSize.width; ++x) {
      pixels += static_cast<char>(blocks[y / 6 * 64 + x / 6] * (1 + (x / 24 + seed) % 3));
    }
  }
  return pixels;
}

class SourceStates : public testing::Test {
 protected:
  using Hashes = std::map<std::string, std::vector<std::size_t>>;

  void write_video(const std::string& name, int seed) {
    std::string bytes =
        fmt::format("YUV4MPEG2 W{} H{} F25:1 Cmono XCOLORRANGE=FULL\n", kSize.width, kSize.height);
    for (int n = 0; n < kFrames; ++n) {
      bytes += "FRAME\n" + frame_of(seed, n);
    }
    samples::write_file(folder / name, bytes);
  }

  void write_still(const std::string& name, int seed, int n) {
    std::filesystem::create_directories((folder / name).parent_path());
    samples::write_file(folder / name,
                        fmt::format("P5 {} {} 255\n", kSize.width, kSize.height) + frame_of(seed, n));
  }

  /// A hash of each frame's result, by source.
  Hashes run(const std::vector<std::string>& names, int batch_frames) {
    samples::write_file(folder / "graph.yaml", R"(
stages:
  narrow: {type: retarget, input: frame, width: 72, height: 40}
sinks:
  kept: {type: kept, input: narrow}
)");
    Hashes hashes;
    Kept kept;
    kept.before_write = [&](const Message& message) {
      const auto bytes = message.arrays.at(0).bytes;
      const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      hashes[message.source].push_back(std::hash<std::string_view>()(text));
    };
    const Kernels kernels = make_cpu_kernels();
    const StageCatalog stages = make_stage_catalog(kernels);
    const std::vector sinks{KeepingSink::type("kept", kept)};
    const Graph graph = resolve_graph(load_graph(folder / "graph.yaml", {}), stages, sinks);
    std::vector<SourceSpec> sources;
    for (const std::string& name : names) {
      sources.emplace_back().path = folder / name;
    }
    std::vector<Input> inputs;
    for (const Candidate& candidate : find_inputs(sources, folder / "out")) {
      inputs.push_back(candidate.input());
    }
    CountingDevice device(batch_frames);
    Monitor monitor;
    Runner runner({graph, device, nullptr, 0, folder / "out", std::stop_source()}, monitor);
    runner.add_files(std::move(inputs));
    runner.finish();
    return hashes;
  }

  samples::Folder folder;
};

TEST_F(SourceStates, GiveEachVideoTheSameResultsAloneAndInAnyBatchesWithOthers) {
  const std::vector<std::string> names{"a", "b", "c"};
  Hashes alone;
  for (const std::string& name : names) {
    write_video(name, name[0]);
    alone.merge(run({name}, 1));
    ASSERT_EQ(alone[name].size(), kFrames);
  }
  for (const int batch_frames : {1, 3, kMaxBatchFrames}) {
    EXPECT_EQ(run(names, batch_frames), alone) << "In batches of " << batch_frames;
  }
}

TEST_F(SourceStates, ReachTheNextFrameOfAVideoButNotTheNextStill) {
  constexpr int kStills = 4;
  write_video("video", 1);
  std::vector<std::size_t> alone;
  for (int n = 0; n < kStills; ++n) {
    const std::string name = fmt::format("stills/{}.pgm", n);
    write_still(name, 1, n);
    alone.push_back(run({name}, 1).begin()->second.at(0));
  }
  for (const int batch_frames : {1, 3}) {
    Hashes together = run({"video", "stills"}, batch_frames);
    EXPECT_EQ(together["stills"], alone);
    EXPECT_EQ(together["video"].at(0), alone[0]);
    for (int n = 1; n < kStills; ++n) {
      EXPECT_NE(together["video"].at(n), alone[n]);
    }
  }
}

}  // namespace
}  // namespace skysift
