#include "pipeline/run/runner.h"

#include <gmock/gmock.h>

#include "config/load_graph.h"
#include "pipeline/intake/finding/find_inputs.h"
#include "stages/catalog.h"
#include "stages/cpu/cpu_kernels.h"
#include "tests/unit/run/counting_device.h"
#include "tests/unit/run/keeping_sink.h"
#include "tests/unit/run/sieve.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

using testing::ElementsAre;
using Lines = std::vector<std::string>;

constexpr std::string_view kStages = R"(
stages:
  gray:   {type: grayscale, input: frame}
  before: {type: crop, input: previous(gray)}
  twice:  {type: crop, input: previous(before)}
  window: {type: crop, input: gray, width: 8, height: 4}
  sifted: {type: sieve, input: [gray, before]}
  behind: {type: crop, input: previous(sifted)}
sinks:
)";

/// Far more than the queues between a reader and a sink hold.
constexpr int kEndless = 3000;

/// A video whose frames are each of one value, which counts up from `first`.
struct Video {
  std::string name;
  int frames;
  int first = 0;
  Size size{8, 4};

  /// What a sink gets from a stage that shows the frame of `lag` frames ago.
  [[nodiscard]] Lines lines(std::string_view stage = "gray", int lag = 0) const {
    Lines lines;
    for (int n = 0; n + lag < frames; ++n) {
      lines.push_back(fmt::format("{} #{} frame {}: {}x{} of {}", stage, n, n + lag, size.width, size.height,
                                  (first + n) % 256));
    }
    lines.push_back(fmt::format("complete, {} frames", frames));
    return lines;
  }

  /// The same behind the sieve, if `first` is 0: frames 0, 1, 3, 5, ... have the values 0, 0, 2, 4, ...
  [[nodiscard]] Lines sifted_lines(std::string_view stage, int lag,
                                   std::string_view status = "complete") const {
    const auto frame = [](int n) { return std::max(2 * n - 1, 0); };
    Lines lines;
    for (int n = 0; frame(n + lag) < frames; ++n) {
      lines.push_back(fmt::format("{} #{} frame {}: {}x{} of {}", stage, n, frame(n + lag), size.width,
                                  size.height, std::max(frame(n) - 1, 0) % 256));
    }
    lines.push_back(fmt::format("{}, {} frames", status, frames));
    return lines;
  }
};

/// The parameter is the most frames in a batch.
class RunFiles : public testing::TestWithParam<int> {
 protected:
  Video add(const Video& video) {
    std::string bytes = fmt::format("YUV4MPEG2 W{} H{} F25:1 Cmono\n", video.size.width, video.size.height);
    for (int n = 0; n < video.frames; ++n) {
      bytes += "FRAME\n" + std::string(video.size.area(), static_cast<char>(video.first + n));
    }
    samples::write_file(folder / video.name, bytes);
    sources.emplace_back().path = folder / video.name;
    return video;
  }

  /// Adds the source "stills", whose pictures are of the values 10, 11, ...
  void add_stills(const std::vector<Size>& sizes) {
    std::filesystem::create_directory(folder / "stills");
    for (int value = 10; const Size size : sizes) {
      samples::write_file(folder / fmt::format("stills/{}.pgm", value),
                          fmt::format("P5 {} {} 255\n", size.width, size.height) +
                              std::string(size.area(), static_cast<char>(value)));
      ++value;
    }
    sources.emplace_back().path = folder / "stills";
  }

  /// The sinks `one` and, if it is given a stage, `two` take these stages.
  Lines run(const std::string& for_one, const std::string& for_two = "") {
    std::string yaml = fmt::format("{}  one: {{type: one, input: {}}}\n", kStages, for_one);
    yaml += for_two.empty() ? "" : fmt::format("  two: {{type: two, input: {}}}\n", for_two);
    samples::write_file(folder / "graph.yaml", yaml);

    const Kernels kernels = make_cpu_kernels();
    StageCatalog stages = make_stage_catalog(kernels);
    stages.types.push_back(Sieve::type());
    const std::vector sinks{KeepingSink::type("one", one), KeepingSink::type("two", two)};
    const Graph graph = resolve_graph(load_graph(folder / "graph.yaml", {}), stages, sinks);
    Runner runner({graph, device, nullptr, 0, folder / "out", stop}, progress);
    std::vector<Input> inputs;
    for (const Candidate& candidate : find_inputs(sources, folder / "out")) {
      inputs.push_back(candidate.input());
    }
    runner.add_files(std::move(inputs));
    return runner.finish();
  }

  static void fail_at(Kept& sink, const std::string& source, int frame) {
    sink.before_write = [source, frame](const Message& message) {
      if (message.source == source && message.frame.index == frame) {
        throw Error("the disk is full");
      }
    };
  }

  samples::Folder folder;
  std::vector<SourceSpec> sources;
  CountingDevice device{GetParam()};
  std::stop_source stop;
  Monitor progress;
  Kept one, two;
};

TEST_P(RunFiles, EachSourceArrivesWholeAndInOrderWhateverItsFormat) {
  const std::vector videos{add({"a", 90}), add({"b", 70, 100, {5, 9}}), add({"c", 1, 200}),
                           add({"d", 40, 210})};
  EXPECT_THAT(run("gray"), ElementsAre("kept 4"));
  for (const Video& video : videos) {
    EXPECT_EQ(one.lines[video.name], video.lines());
  }
  EXPECT_TRUE(one.closed);
  EXPECT_EQ(progress.frames, 201);
  EXPECT_EQ(progress.complete, 4);
  EXPECT_NEAR(progress.done_work, progress.total_work, 1e-6);
  EXPECT_EQ(device.live_bytes, 0);
}

TEST_P(RunFiles, PreviousCrossesBatchesButNeverSources) {
  const std::vector videos{add({"a", 90}), add({"b", 70, 100}), add({"c", 1, 200}),
                           add({"d", 40, 210, {5, 9}})};
  run("before", "twice");
  for (const Video& video : videos) {
    EXPECT_EQ(one.lines[video.name], video.lines("before", 1));
    EXPECT_EQ(two.lines[video.name], video.lines("twice", 2));
  }
}

TEST_P(RunFiles, AChangeOfSizeKeepsTheOrderAndStartsPreviousAfresh) {
  add_stills({{8, 4}, {8, 4}, {4, 8}, {4, 8}, {8, 4}});
  run("gray", "before");
  EXPECT_THAT(one.lines["stills"], ElementsAre("gray #0 frame 0: 8x4 of 10", "gray #1 frame 1: 8x4 of 11",
                                               "gray #2 frame 2: 4x8 of 12", "gray #3 frame 3: 4x8 of 13",
                                               "gray #4 frame 4: 8x4 of 14", "complete, 5 frames"));
  EXPECT_THAT(two.lines["stills"], ElementsAre("before #0 frame 1: 8x4 of 10", "before #1 frame 3: 4x8 of 12",
                                               "complete, 5 frames"));
}

TEST_P(RunFiles, AFrameThatTheGraphCannotTakeCostsOneStillOrOneVideo) {
  add({"small", 30, 0, {4, 4}});
  const Video fitting = add({"fitting", 30});
  add_stills({{8, 4}, {4, 4}, {9, 9}});
  run("window");
  EXPECT_FALSE(one.lines.contains("small"));
  EXPECT_EQ(one.lines["fitting"], fitting.lines("window"));
  EXPECT_THAT(one.lines["stills"], ElementsAre("window #0 frame 0: 8x4 of 10", "window #1 frame 2: 8x4 of 12",
                                               "damaged, 2 frames"));
  EXPECT_EQ(progress.failed, 2);
}

TEST_P(RunFiles, AFailingSinkHarmsNeitherOtherSinksNorOtherSources) {
  const Video a = add({"a", 300});
  const Video b = add({"b", 50, 100});
  fail_at(one, "a", 1);
  run("gray", "gray");
  EXPECT_THAT(one.lines["a"], ElementsAre(a.lines()[0], "abandoned"));
  EXPECT_EQ(one.lines["b"], b.lines());
  EXPECT_EQ(two.lines["a"], a.lines());
  EXPECT_EQ(progress.failed, 1);
  EXPECT_EQ(progress.complete, 1);
}

TEST_P(RunFiles, ASourceThatNoSinkTakesIsNotReadToItsEnd) {
  add({"a", kEndless});
  fail_at(one, "a", 0);
  run("gray");
  EXPECT_THAT(one.lines["a"], ElementsAre("abandoned"));
  EXPECT_LT(progress.frames, kEndless);
  EXPECT_EQ(progress.failed, 1);
}

TEST_P(RunFiles, AStopDeliversWhatWasReadAndEndsTheSourceAsStopped) {
  Video read = add({"a", kEndless});
  one.before_write = [&](const Message&) { stop.request_stop(); };
  run("gray");
  read.frames = static_cast<int>(progress.frames);
  ASSERT_LT(read.frames, kEndless);
  Lines expected = read.lines();
  expected.back() = fmt::format("stopped, {} frames", read.frames);
  EXPECT_EQ(one.lines["a"], expected);
  EXPECT_EQ(progress.complete + progress.failed, 0);
}

TEST_P(RunFiles, BuffersAreRecycled) {
  add({"a", kEndless});
  run("before");
  EXPECT_EQ(progress.frames, kEndless);
  EXPECT_LT(device.allocations, 20 + 5 * GetParam());
}

TEST_P(RunFiles, ResultsOfAGpuStayWholeHoweverLongASinkKeepsThem) {
  constexpr int kFrames = 1000;
  device.poses_as_gpu = true;
  add({"a", kFrames});
  std::vector<Message> kept;
  one.before_write = [&](const Message& message) { kept.push_back(message); };
  run("[gray, sifted]");
  std::erase_if(kept, [](const Message& message) { return message.stage != "gray"; });
  ASSERT_EQ(kept.size(), kFrames);
  for (const Message& message : kept) {
    const std::span<const std::byte> pixels = message.arrays.at(0).bytes;
    ASSERT_EQ(std::ranges::count(pixels, static_cast<std::byte>(message.frame.index)), 8 * 4);
  }
  const int loans =
      device.staging_allocations - device.limits().batches_in_flight - 1;  // One is the reader's.
  EXPECT_LE(loans, 8);
  if (GetParam() == 1) {  // Larger batches may never fill.
    EXPECT_EQ(loans, 8);
  }
  kept.clear();
  EXPECT_EQ(device.live_bytes, 0);
}

TEST_P(RunFiles, ALaterPassGetsWhatItsDirectorLetsThroughAndPreviousMeansThoseFrames) {
  const std::vector videos{add({"a", 290}), add({"b", 170, 0, {5, 9}}), add({"c", 2}), add({"d", 40})};
  run("gray", "behind");
  for (const Video& video : videos) {
    EXPECT_EQ(one.lines[video.name], video.lines());
    EXPECT_EQ(two.lines[video.name], video.sifted_lines("behind", 1));
  }
  EXPECT_EQ(progress.frames, 502);
  EXPECT_EQ(progress.complete, 4);
  EXPECT_EQ(device.live_bytes, 0);
}

TEST_P(RunFiles, ASinkGetsBothPassesInTheOrderOfRelease) {
  const Video video = add({"a", 250});
  run("[sifted, gray]");
  const Lines first = video.lines();
  const Lines later = video.sifted_lines("sifted", 0);
  auto released = later.begin();
  Lines expected;
  for (int frame = 0; frame < video.frames; ++frame) {
    expected.push_back(first[frame]);
    if (const int settled = frame - Sieve::kHeld; settled == 0 || settled % 2 == 1) {
      expected.push_back(*released++);
    }
  }
  expected.insert(expected.end(), released, later.end());
  EXPECT_EQ(one.lines["a"], expected);
}

TEST_P(RunFiles, AStopLetsTheHeldFramesOut) {
  Video read = add({"a", kEndless});
  one.before_write = [&](const Message&) { stop.request_stop(); };
  run("sifted");
  read.frames = static_cast<int>(progress.frames);
  ASSERT_LT(read.frames, kEndless);
  EXPECT_EQ(one.lines["a"], read.sifted_lines("sifted", 0, "stopped"));
}

TEST_P(RunFiles, ASinkThatFailsBehindALookAheadEndsOnlyThatSource) {
  add({"a", kEndless});
  const Video b = add({"b", 150});
  fail_at(one, "a", 1);
  run("sifted");
  EXPECT_EQ(one.lines["a"].back(), "abandoned");
  EXPECT_EQ(one.lines["b"], b.sifted_lines("sifted", 0));
  EXPECT_LT(progress.frames, kEndless);
}

TEST_P(RunFiles, ALookAheadTakesNoMoreBuffersThanItHolds) {
  add({"a", kEndless});
  run("sifted");
  EXPECT_EQ(progress.frames, kEndless);
  EXPECT_LT(device.allocations, Sieve::kHeld + 20 + 10 * GetParam());
}

INSTANTIATE_TEST_SUITE_P(BatchFrames, RunFiles, testing::Values(1, 3, kMaxBatchFrames));

}  // namespace
}  // namespace skysift
