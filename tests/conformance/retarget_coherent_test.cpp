#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/random.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::make_image;

constexpr Size kScene{480, 200};
constexpr double kGround = 90;

struct Box {
  int left, top, width, height;

  [[nodiscard]] bool holds(int x, int y) const {
    return x >= left && x < left + width && y >= top && y < top + height;
  }
};

/// Subjects that are all brighter than the flat ground. Each takes its texture along when it moves.
Image scene(const std::vector<Box>& subjects, int seed = 0) {
  const Image texture = noise(kScene, 1, seed);
  return make_image(kScene, 1, [&](int x, int y, int /*channel*/) {
    for (const Box& box : subjects) {
      if (box.holds(x, y)) {
        return 150 + std::floor(texture.at((x - box.left) / 2, (y - box.top) / 2) * 0.4);
      }
    }
    return kGround;
  });
}

/// The widths of the subjects that a row crosses.
std::vector<int> widths_in_row(const Image& image, int y) {
  std::vector<int> widths;
  for (int x = 0, run = 0; x <= image.size.width; ++x) {
    if (x < image.size.width && image.at(x, y) > kGround + 45) {
      ++run;
    } else if (run > 0) {
      widths.push_back(std::exchange(run, 0));
    }
  }
  return widths;
}

Settings sized(Size size, const std::string& output = "image") {
  return {{"width", fmt::to_string(size.width)}, {"height", fmt::to_string(size.height)}, {"output", output}};
}

/// Runs the frames as one source, in batches of `batch`.
std::vector<Output> run_clip(const Target& target, const Settings& settings, const std::vector<Image>& frames,
                             int batch = 1) {
  StageRunner runner = stage_of("retarget", settings, frames[0]).plan(use_backend(target), batch);
  const std::vector<Bytes> inputs = bytes_of(frames);
  std::vector<Output> outputs;
  for (auto first = inputs.begin(); first != inputs.end(); first += batch) {
    std::ranges::move(run_batch(runner, {first, first + batch}), std::back_inserter(outputs));
  }
  return outputs;
}

/// Where in the input the pixels of a row come from.
std::vector<float> origins_in_row(const Output& coordinates, int y) {
  const std::vector<float> points = coordinates.array<float>(0);
  std::vector<float> origins(coordinates.port.image_size().width);
  for (std::size_t x = 0; x < origins.size(); ++x) {
    origins[x] = points[2 * (y * origins.size() + x)];
  }
  return origins;
}

/// Where in the output's row a column of the input has gone.
double destination_of(double x, const std::vector<float>& origins) {
  const auto after = std::upper_bound(origins.begin() + 1, origins.end() - 1, x);
  return after - origins.begin() - (after[0] - x) / (after[0] - after[-1]);
}

/// Ground whose contrast comes and goes in bands, so that seams have reason to prefer some places.
Image banded_ground(Size size, int seed) {
  const Image ground = terrain(size, seed);
  return rounded(make_image(size, 1, [&](int x, int y, int /*channel*/) {
    return 128 + (ground.at(x, y) - 128) * (0.55 + 0.45 * std::sin(x / 20.0 + 2 * seed));
  }));
}

TEST_P(Conformance, RetargetKeepsSubjectsNearBothEdgesWhole) {
  const std::vector<Box> subjects{{4, 30, 70, 90}, {190, 90, 100, 80}, {414, 60, 62, 120}};
  const Image in = scene(subjects);
  for (const int width : {360, 640}) {
    const Image out = run_stage(GetParam(), "retarget", sized({width, kScene.height}), in).image();
    ASSERT_THAT(widths_in_row(out, 100), ::testing::ElementsAre(70, 100, 62));
    // Each is somewhere in the result, upright and with every value as it was.
    for (const Box& box : subjects) {
      const Size size{box.width, box.height};
      bool is_there = false;
      for (int left = 0; left + box.width <= width && !is_there; ++left) {
        is_there = out.at(left, box.top) != kGround &&
                   cropped(out, left, box.top, size).values == cropped(in, box.left, box.top, size).values;
      }
      EXPECT_TRUE(is_there) << "The subject at " << box.left << ", for a width of " << width;
    }
  }
}

TEST_P(Conformance, RetargetKeepsSubjectsWhileWidthAndHeightChange) {
  const Image in = scene({{60, 20, 80, 60}, {300, 120, 80, 60}});
  for (const Size size : {Size{480, 160}, Size{340, 170}, Size{360, 300}}) {
    const Image out = run_stage(GetParam(), "retarget", sized(size), in).image();
    const auto area = std::ranges::count_if(out.values, [](double value) { return value > kGround + 45; });
    EXPECT_NEAR(area, 2 * 80 * 60, 50) << size.width << "x" << size.height;
  }
}

TEST_P(Conformance, RetargetLeadsSeamsAroundSubjectsThatLeaveNoColumnFree) {
  const Image in = scene({{0, 0, 250, 24}, {230, 176, 250, 24}});
  const Image out = run_stage(GetParam(), "retarget", sized({440, kScene.height}), in).image();
  EXPECT_NEAR(widths_in_row(out, 12).at(0), 250, 5);
  EXPECT_NEAR(widths_in_row(out, 188).at(0), 250, 5);
}

TEST_P(Conformance, RetargetMakesRoomForSubjectsThatMoveApart) {
  std::vector<Image> frames;
  for (int n = 0; n < 24; ++n) {
    frames.push_back(scene({{120 - 4 * n, 50, 100, 100}, {260 + 3 * n, 60, 100, 100}}));
  }
  for (const Output& output : run_clip(GetParam(), sized({360, kScene.height}), frames)) {
    EXPECT_THAT(widths_in_row(output.image(), 100),
                ::testing::AllOf(::testing::SizeIs(2), ::testing::Each(::testing::Ge(98))));
  }
}

TEST_P(Conformance, RetargetHoldsStillOnAFixedCameraWithNoise) {
  const Image ground = banded_ground({320, 180}, 1);
  Random random(62);
  std::vector<Image> frames;
  while (frames.size() < 6) {
    frames.push_back(rounded(make_image(
        ground.size, 1, [&](int x, int y, int) { return ground.at(x, y) + random.between(-4, 4); })));
  }
  const std::vector<Output> maps = run_clip(GetParam(), sized({240, 160}, "coordinates"), frames);
  for (const Output& map : maps) {
    EXPECT_TRUE(has_same_bytes(map, maps.front()));
  }
}

TEST_P(Conformance, RetargetCarriesItsSeamsAlongWithTheGround) {
  constexpr int kSpeed = 7;
  const Image ground = banded_ground({420, 200}, 2);
  std::vector<Image> frames;
  for (int n = 0; n < 10; ++n) {
    frames.push_back(cropped(ground, kSpeed * n, 2 * n, {320, 180}));
  }
  const std::vector<Output> maps = run_clip(GetParam(), sized({240, 180}, "coordinates"), frames);
  // A piece of ground keeps its width from frame to frame. Under seams that stood still, it would not.
  double followed = 0;
  double standing = 0;
  for (int n = 1; n < std::ssize(maps); ++n) {
    const std::vector<float> before = origins_in_row(maps[n - 1], 92);
    const std::vector<float> now = origins_in_row(maps[n], 90);
    const auto width_at = [](int x, const auto& row) {
      return destination_of(x + 30, row) - destination_of(x, row);
    };
    for (int x = 20; x < 260; x += 10) {
      followed += std::abs(width_at(x, now) - width_at(x + kSpeed, before));
      standing += std::abs(width_at(x, before) - width_at(x + kSpeed, before));
    }
  }
  EXPECT_LT(followed, 0.25 * standing);
}

TEST_P(Conformance, RetargetStartsAfreshAtACut) {
  const std::vector<Image> firsts{banded_ground(kScene, 3), scene({{20, 50, 100, 100}, {200, 50, 100, 100}})};
  const std::vector<Image> seconds{banded_ground(kScene, 4),
                                   scene({{110, 20, 90, 90}, {350, 70, 110, 110}}, 1)};
  const Settings settings = sized({360, kScene.height}, "coordinates");
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    const std::vector<Output> maps = run_clip(GetParam(), settings, {firsts[i], firsts[i], seconds[i]});
    EXPECT_TRUE(has_same_bytes(maps[2], run_stage(GetParam(), "retarget", settings, seconds[i])));
  }
}

TEST_P(Conformance, RetargetSparesWhatTheMaskProtects) {
  // The flat half is what seams would take first. The mask has half the size, and moves.
  const Image texture = noise({320, 120}, 1);
  const Image in =
      make_image(texture.size, 1, [&](int x, int y, int) { return x < 160 ? 90 : texture.at(x, y); });
  StageRunner runner(use_backend(GetParam()), "retarget", sized({200, 120}, "coordinates"),
                     {Port::image(kGrayImage, in.size), Port::image(kGrayImage, {160, 60})}, 1);
  for (const int left : {20, 26, 60}) {
    const Box box{left / 2, 15, 40, 30};
    const Bytes mask =
        bytes_of(make_image({160, 60}, 1, [&](int x, int y, int) { return 255 * box.holds(x, y); }));
    Bytes both = bytes_of(in);
    both.resize(Port::image(kGrayImage, in.size).bytes());
    both.insert(both.end(), mask.begin(), mask.end());
    const std::vector<float> origins = origins_in_row(run_batch(runner, {both})[0], 60);
    EXPECT_NEAR(destination_of(left + 78, origins) - destination_of(left + 1, origins), 77, 0.01);
  }
}

TEST_P(Conformance, RetargetCoversTheWholeInputInOrderAtAnySize) {
  Random random(63);
  for (int trial = 0; trial < 24; ++trial) {
    const int most = trial < 12 ? 9 : 150;
    const Size in{1 + random.below(most), 1 + random.below(most)};
    const Size size{1 + random.below(2 * most), 1 + random.below(2 * most)};
    SCOPED_TRACE(fmt::format("{}x{} to {}x{}", in.width, in.height, size.width, size.height));
    const std::vector<Image> frames = noise_frames(in, 3, 2);
    const std::vector<float> origins =
        origins_in_row(run_clip(GetParam(), sized(size, "coordinates"), frames)[1], size.height / 2);
    EXPECT_TRUE(std::ranges::is_sorted(origins));
    const double reach = 4 + 2.0 * in.width / size.width + in.width / 8.0;  // Seams may take the edge.
    EXPECT_NEAR(origins.front(), 0, reach);
    EXPECT_NEAR(origins.back(), in.width - 1, reach);
    const Image flat(in, 3, 77);
    EXPECT_TRUE(is_equal(run_stage(GetParam(), "retarget", sized(size), flat).image(), Image(size, 3, 77)));
  }
}

TEST_P(Conformance, RetargetTakesEachPixelFromWhereItsCoordinatesSay) {
  const auto wave = [](double x, double y, int channel) {
    return 128 + 100 * std::sin(x * x / (3000 + 500 * channel)) * std::cos(y / 19 + channel);
  };
  const Image in = rounded(make_image({200, 120}, 3, wave));
  for (const Size size : {Size{150, 140}, Size{261, 101}}) {
    const std::vector<float> points =
        run_stage(GetParam(), "retarget", sized(size, "coordinates"), in).array<float>(0);
    const Image expected = make_image(size, 3, [&](int x, int y, int channel) {
      const float* point = &points[2 * (y * size.width + x)];
      return wave(point[0], point[1], channel);
    });
    EXPECT_TRUE(is_near(run_stage(GetParam(), "retarget", sized(size), in).image(), expected, 3));
  }
}

TEST_P(Conformance, RetargetGivesTheSameClipInAnyBatchesAndOnTheBestCpu) {
  const Size size = GetParam().is_cuda() ? Size{1283, 721} : Size{163, 121};
  const Image ground = banded_ground({size.width + 40, size.height + 20}, 5);
  std::vector<Image> frames;
  for (int n = 0; n < 12; ++n) {
    frames.push_back(n == 7 ? noise(size, 1) : cropped(ground, 3 * n, n, size));
  }
  const Settings settings = sized({size.width * 3 / 4, size.height * 5 / 4});
  const std::vector<Output> expected = run_clip(best_cpu_target(), settings, frames);
  for (const int batch : {1, 4, 12}) {
    const std::vector<Output> outputs = run_clip(GetParam(), settings, frames, batch);
    for (std::size_t n = 0; n < frames.size(); ++n) {
      EXPECT_TRUE(has_same_bytes(outputs[n], expected[n])) << "Frame " << n << " in batches of " << batch;
    }
  }
}

TEST_P(Conformance, RetargetGivesTheBestCpusBytesOnSmallGrids) {
  Random random(64);
  for (int rows = 1; rows <= 19;
       ++rows) {  // Each remainder of the GPU's strips, and up to four of its bands.
    const Size in{4 * (1 + random.below(rows % 2 == 0 ? 16 : 60)), 4 * rows};
    SCOPED_TRACE(fmt::format("{}x{}", in.width, in.height));
    const std::vector<Image> frames = noise_frames(in, 3, 2);
    const Settings settings = sized({in.width * 3 / 4, in.height}, "coordinates");
    EXPECT_TRUE(has_same_bytes(run_clip(GetParam(), settings, frames)[1],
                               run_clip(best_cpu_target(), settings, frames)[1]));
  }
}

}  // namespace
}  // namespace skysift::conformance
