#include "tests/conformance/reference/draw.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "stages/sift/sift.h"
#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/keypoints.h"
#include "tests/conformance/support/random.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::Circle;
using Keypoints = std::vector<Keypoint>;

constexpr std::size_t kCapacity = 300;  // More than a block of the GPU takes at once.
constexpr double kLevelsOff = 2;  // Distances count in 256ths of a pixel, and a pixel spans over 255 levels.

Port keypoints_port(const Placement& placement) {
  Port port(
      kFeatures,
      {{"xy", kFloat32, {kCapacity, 2}}, {"scale", kFloat32, {kCapacity}}, {"angle", kFloat32, {kCapacity}}},
      /*is_list=*/true);
  port.placement = placement;
  return port;
}

Port image_port(const Image& image, const Window& window = {}) {
  Port port = Port::image(image.channels == 1 ? kGrayImage : kColorImage, image.size);
  port.placement.window = window;
  return port;
}

Stage draw_stage(const Settings& settings, const Port& image, const Placement& features) {
  const Size size = image.image_size();
  return {fmt::format("draw on a {} of {}x{}", image.kind().name, size.width, size.height),
          [=](const Backend& backend, int frames) {
            return StageRunner(backend, "draw", settings, {image, keypoints_port(features)}, frames);
          }};
}

/// Past the list's end stand keypoints that would show if they were drawn.
Bytes inputs_of(const Image& image, Keypoints keypoints) {
  const Port features = keypoints_port({});
  const std::size_t start = image_port(image).bytes();
  Bytes bytes = bytes_of(image);
  bytes.resize(start + features.bytes(), StageRunner::kPoison);
  const auto put = [&](std::size_t offset, auto value) {
    std::memcpy(&bytes.at(start + offset), &value, sizeof(value));
  };
  put(features.length_offset().value(), static_cast<int>(keypoints.size()));
  keypoints.resize(kCapacity, {.x = 0, .y = 0, .scale = 2});
  for (std::size_t i = 0; i < kCapacity; ++i) {
    put(features.offset(0) + 8 * i, static_cast<float>(keypoints[i].x));
    put(features.offset(0) + 8 * i + 4, static_cast<float>(keypoints[i].y));
    put(features.offset(1) + 4 * i, static_cast<float>(keypoints[i].scale));
    put(features.offset(2) + 4 * i, static_cast<float>(keypoints[i].angle));
  }
  return bytes;
}

/// Of all sizes, and some of them partly or wholly outside.
Keypoints scattered(Size size, int count, int seed = 0) {
  Random random(seed);
  Keypoints keypoints(count);
  for (Keypoint& keypoint : keypoints) {
    keypoint = {.x = random.between(-10, size.width + 10),
                .y = random.between(-10, size.height + 10),
                .scale = std::exp(random.between(0, 3.5)),
                .angle = random.between(0, 2 * std::numbers::pi)};
  }
  return keypoints;
}

std::vector<Circle> circles_of(const Keypoints& keypoints, double line_width) {
  std::vector<Circle> circles;
  for (const Keypoint& keypoint : keypoints) {
    circles.push_back({keypoint.x, keypoint.y, std::max(2 * keypoint.scale, 3 * line_width), keypoint.angle});
  }
  return circles;
}

Output draw(const Target& target, const Settings& settings, const Image& image, const Keypoints& keypoints) {
  const Stage stage = draw_stage(settings, image_port(image), {image.size});
  const std::vector<Bytes> inputs{inputs_of(image, keypoints)};
  const std::vector<Output> outputs = run_batch(target, stage, inputs);
  expect_bytes_of_best_cpu(target, stage, inputs, outputs);
  return outputs.front();
}

void check(const Target& target, const Settings& settings, const Image& image, int count, double line_width) {
  const Keypoints keypoints = scattered(image.size, count);
  EXPECT_TRUE(is_near(draw(target, settings, image, keypoints).image(),
                      drawn(image, circles_of(keypoints, line_width), line_width), kLevelsOff));
}

TEST_P(Conformance, DrawMarksImagesOfAwkwardSizes) {
  for (const Size size : awkward_sizes()) {
    for (const int channels : {1, 3}) {
      check(GetParam(), {{"line_width", "1"}}, noise(size, channels), 4, 1);
    }
  }
}

TEST_P(Conformance, DrawGivesKnownColours) {
  const Keypoint pointing_down{.x = 20, .y = 20, .scale = 5, .angle = std::numbers::pi / 2};
  const Image image =
      draw(GetParam(), {{"line_width", "1"}}, Image({41, 41}, 1, 200), {pointing_down}).image();
  const auto color = [&](int x, int y) {
    return std::vector{image.at(x, y, 0), image.at(x, y, 1), image.at(x, y, 2)};
  };
  const std::vector<double> yellow{255, 240, 0};
  EXPECT_EQ(color(10, 20), yellow);
  EXPECT_EQ(color(20, 10), yellow);
  EXPECT_EQ(color(20, 20), yellow);
  EXPECT_EQ(color(9, 20), std::vector(3, 110.0));
  EXPECT_EQ(color(8, 20), std::vector(3, 200.0));
  EXPECT_EQ(color(20, 15), std::vector(3, 200.0));
  EXPECT_LE(color(20, 25)[2], 1);
}

TEST_P(Conformance, DrawWidensItsLinesWithTheImageOrAsTold) {
  check(GetParam(), {}, noise({200, 150}, 3), 20, 1.5);
  check(GetParam(), {}, noise({3840, 9}, 1), 12, 3);
  check(GetParam(), {}, noise({9, 3200}, 1), 12, 2.5);
  check(GetParam(), {{"line_width", "7.5"}}, noise({150, 140}, 3), 5, 7.5);
}

TEST_P(Conformance, DrawTakesTheFirstKeypoints) {
  const Image image = noise({90, 70}, 3);
  const Keypoints all = scattered(image.size, kCapacity);
  EXPECT_TRUE(has_same_bytes(draw(GetParam(), {{"max_keypoints", "5"}}, image, all),
                             draw(GetParam(), {}, image, {all.begin(), all.begin() + 5})));
  EXPECT_TRUE(is_equal(draw(GetParam(), {}, image, {}).image(), image));
}

TEST_P(Conformance, DrawDoesNotDependOnTheOrderOfKeypoints) {
  const Image image = noise({90, 70}, 3);
  const Keypoints all = scattered(image.size, kCapacity);
  EXPECT_TRUE(has_same_bytes(draw(GetParam(), {}, image, all),
                             draw(GetParam(), {}, image, {all.rbegin(), all.rend()})));
}

TEST_P(Conformance, DrawPlacesKeypointsOfAnotherPicture) {
  // Of a frame of 400x200, the image shows 200x100 at (100, 60), halved. The keypoints are from 80x80 at
  // (160, 80), shrunk to 10x40. So their pixel (4, 17) is at (196, 115) from the frame's corner.
  const Image image = noise({100, 50}, 3);
  const Stage stage =
      draw_stage({}, image_port(image, {0.25, 0.3, 0.5, 0.5}), {{10, 40}, {0.4, 0.4, 0.2, 0.4}});
  const Keypoints keypoints{{.x = 4, .y = 17, .scale = 3, .angle = std::numbers::pi / 4},
                            {.x = 3e9, .y = -3e9, .scale = 3}};
  EXPECT_TRUE(is_near(run_batch(GetParam(), stage, {inputs_of(image, keypoints)}).front().image(),
                      drawn(image, {{47.5, 27, 12, std::atan2(1, 4)}}, 1.5), kLevelsOff));
}

TEST_P(Conformance, SameBytesFromDraw) {
  const Size size{261, 67};
  const std::vector<Image> frames = noise_frames(size, 3, 3);
  expect_same_bytes(GetParam(), draw_stage({}, image_port(frames[0]), {size}),
                    {inputs_of(frames[0], scattered(size, kCapacity)), inputs_of(frames[1], {}),
                     inputs_of(frames[2], scattered(size, 9, 1))});
}

}  // namespace
}  // namespace skysift::conformance
