#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "stages/colorize/scale.h"
#include "tests/conformance/support/planes.h"
#include "tests/conformance/support/random.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::make_image;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Color = std::array<double, 3>;
constexpr Color kFar{50, 40, 170};
constexpr Color kMiddle{120, 245, 90};
constexpr Color kNear{190, 20, 15};
constexpr Color kBlack{0, 0, 0};

Image row_of(const std::vector<double>& values, int channels = 1) {
  Image image({static_cast<int>(values.size()) / channels, 1}, channels);
  image.values = values;
  return image;
}

Color color_at(const Image& image, int x) {
  return {image.at(x, 0, 0), image.at(x, 0, 1), image.at(x, 0, 2)};
}

/// The wheel of Baker and others, as its table of 55 colours.
std::vector<Color> wheel_table() {
  const Color corners[] = {{1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 1, 1}, {0, 0, 1}, {1, 0, 1}};
  const int steps[] = {15, 6, 4, 11, 13, 6};
  std::vector<Color> table;
  for (int side = 0; side < 6; ++side) {
    for (int step = 0; step < steps[side]; ++step) {
      Color& color = table.emplace_back();
      for (int channel = 0; channel < 3; ++channel) {
        color[channel] =
            std::lerp(corners[side][channel], corners[(side + 1) % 6][channel], 1.0 * step / steps[side]);
      }
    }
  }
  return table;
}

Image on_the_wheel(const Image& offsets, double longest) {
  const std::vector<Color> table = wheel_table();
  return make_image(offsets.size, 3, [&](int x, int y, int channel) {
    const double u = offsets.at(x, y, 0);
    const double v = offsets.at(x, y, 1);
    const double place = (std::atan2(-v, -u) / std::numbers::pi + 1) / 2 * 55;
    const auto before = static_cast<std::size_t>(place);
    const double full =
        std::lerp(table[before % 55][channel], table[(before + 1) % 55][channel], place - std::floor(place));
    return 255 * std::lerp(1.0, full, std::min(std::hypot(u, v) / longest, 1.0));
  });
}

/// 64 columns, which rise evenly from 0 to `top`.
Image slope(double top) {
  return make_image({64, 32}, 1, [&](int x, int, int) { return top * x / 63; });
}

TEST_P(Conformance, ColorizeDrawsOffsetsAndCoordinatesOnTheWheel) {
  Random random(0);
  for (const Size size : awkward_sizes()) {
    const Image offsets =
        make_image(size, 2, [&](int, int, int) { return (random.below(641) - 320) / 32.0; });
    const Image targets = make_image(
        size, 2, [&](int x, int y, int axis) { return offsets.at(x, y, axis) + (axis == 0 ? x : y); });
    const Image drawn = result_of(GetParam(), "colorize", {{"max", "8"}}, {{kOffsets, offsets}});
    EXPECT_TRUE(is_near(drawn, on_the_wheel(offsets, 8), 1.5));
    EXPECT_TRUE(
        is_equal(result_of(GetParam(), "colorize", {{"max", "8"}}, {{kCoordinates, targets}}), drawn));
  }
}

TEST_P(Conformance, ColorizeGivesKnownColoursForOffsets) {
  const Image offsets = row_of({0, 0, 4, 0, 2, 0, 99, 0, NAN, NAN, 1, NAN, HUGE_VAL, 0}, 2);
  const Image drawn = result_of(GetParam(), "colorize", {{"max", "4"}}, {{kOffsets, offsets}});
  const std::vector<Color> expected{{255, 255, 255}, {255, 0, 0}, {255, 128, 128}, {255, 0, 0},
                                    kBlack,          kBlack,      kBlack};
  for (int x = 0; x < offsets.size.width; ++x) {
    EXPECT_EQ(color_at(drawn, x), expected[x]) << x;
  }
}

TEST_P(Conformance, ColorizeMakesNearRedAndInvalidBlack) {
  const Settings ends{{"min", "2"}, {"max", "6"}};
  const std::vector<Color> expected{kFar, kFar, kMiddle, kNear, kNear, kBlack, kBlack};
  for (const InputPlane& plane : {InputPlane{kDisparity, row_of({-1, 2, 4, 6, 7, NAN, HUGE_VAL})},
                                  {kDepth, row_of({HUGE_VAL, 6, 3, 2, 1, NAN, 0})}}) {
    const Image drawn = result_of(GetParam(), "colorize", ends, {plane});
    for (int x = 0; x < drawn.size.width; ++x) {
      EXPECT_EQ(color_at(drawn, x), expected[x]) << plane.kind.name << " " << x;
    }
  }
  const Image nothing({40, 40}, 1, NAN);
  EXPECT_THAT(result_of(GetParam(), "colorize", {}, {{kDisparity, nothing}}).values, Each(0));
}

TEST_P(Conformance, ColorizeTakesFloatImagesFromZeroToOne) {
  const Image values = row_of({-1, 0, 0.2, 1, 2, NAN});
  EXPECT_THAT(result_of(GetParam(), "colorize", {}, {{kFloatGrayImage, values}}).values,
              ElementsAre(0, 0, 51, 255, 255, 0));
  EXPECT_THAT(
      result_of(GetParam(), "colorize", {{"min", "-1"}}, {{kFloatColorImage, row_of(values.values, 3)}})
          .values,
      ElementsAre(0, 128, 153, 255, 255, 0));
}

template <class Sample>
void expect_stretched(const Target& target, Kind kind, DType dtype, Sample lowest) {
  std::vector<Sample> samples(std::size_t{32} * 32);
  for (std::size_t index = 0; index < samples.size(); ++index) {
    samples[index] = static_cast<Sample>(lowest + 510 * (index % 3));
  }
  const auto bytes = std::as_bytes(std::span(samples));
  const Stage stage = stage_of("colorize", {}, Port::plane(kind, "image", dtype, {32, 32}));
  const Image drawn = run_batch(target, stage, {Bytes(bytes.begin(), bytes.end())}).front().image();
  EXPECT_THAT(cropped(drawn, 0, 0, {3, 1}).values, ElementsAre(0, 128, 255));
}

TEST_P(Conformance, ColorizeStretchesDeepImages) {
  expect_stretched<std::uint16_t>(GetParam(), kGray16Image, kUint16, 7'000);
  expect_stretched<std::uint32_t>(GetParam(), kGray32Image, kUint32, 40'000);
}

TEST_P(Conformance, ColorizeFindsAScaleThatOutliersAndHolesDoNotMove) {
  Image spoilt = slope(40);
  for (int x = 0; x < 64; ++x) {
    spoilt.at(x, 5) = NAN;
    spoilt.at(x, 9) = x < 16 ? 1e6 : spoilt.at(x, 9);
  }
  const Image drawn = result_of(GetParam(), "colorize", {}, {{kDisparity, spoilt}});
  EXPECT_EQ(color_at(drawn, 1), kFar);
  EXPECT_EQ(color_at(drawn, 32), kMiddle);
  EXPECT_EQ(color_at(drawn, 63), kNear);
}

TEST_P(Conformance, ColorizeHoldsItsScaleAndThenGlides) {
  // One pixel, off the grid that is measured, keeps its length. How pale it is tells the scale.
  const auto moving_by = [](double length) {
    Image offsets = make_image({64, 64}, 2, [&](int, int, int axis) { return axis == 0 ? length : 0; });
    offsets.at(0, 0, 0) = 5;
    return Planes{{kOffsets, offsets}};
  };
  std::vector<Planes> frames;
  for (const double length : {10.0, 11.5, 8.5, 11.0, 9.0}) {
    frames.push_back(moving_by(length));
  }
  frames.resize(kMaxBatchFrames, moving_by(14));
  std::vector<double> scales;
  for (const Image& drawn : run_on_planes(GetParam(), "colorize", {}, frames)) {
    scales.push_back(5 / (1 - drawn.at(0, 0, 1) / 255));
  }
  EXPECT_NEAR(scales[0], 10, 0.05);
  for (std::size_t frame = 1; frame < scales.size(); ++frame) {
    EXPECT_GE(scales[frame], scales[frame - 1]);
    EXPECT_LE(scales[frame], scales[frame - 1] * (frame < 5 ? 1 : 1.05)) << frame;
  }
  EXPECT_NEAR(scales.back(), 14, 0.7);
  EXPECT_EQ(scales.back(), scales[scales.size() - 2]);
}

TEST_P(Conformance, ColorizeKeepsAScaleForEachSourceOfABatch) {
  // A source's first frame sets its scale. It grows by 4 % with each later one that is far larger, and stands
  // still for one that fits it.
  constexpr int kSources = 5;
  struct Slot {
    float pixel;
    std::uint32_t end_keys[2];
    ScaleToShare scale;
    MeasureScale::State state;
  };
  const Backend& backend = use_backend(GetParam());
  const std::unique_ptr<Queue> queue = backend.device->make_queue();
  std::array<Slot, kMaxBatchFrames> slots{};
  const Buffer memory = backend.device->allocate(sizeof(slots));
  const Strided<std::byte> on_device{memory.get(), sizeof(Slot)};
  MeasureScale op{.in = {memory.get(), sizeof(Slot)},
                  .size = {1, 1},
                  .quantity = Quantity::kFloat,
                  .fixed = {0, NAN},
                  .least_span = 1,
                  .states = {},
                  .end_keys = on_device.at<std::uint32_t>(offsetof(Slot, end_keys)),
                  .out = on_device.at<ScaleToShare>(offsetof(Slot, scale))};
  Random random(5);
  std::array<double, kSources> highs{};
  for (int batch = 0; batch < 2; ++batch) {
    std::vector<double> expected;
    for (int frame = 0; frame < kMaxBatchFrames; ++frame) {
      const int source = random.below(kSources);
      const bool is_fresh = highs[source] == 0 || random.below(20) == 0;
      const bool is_larger = !is_fresh && random.below(4) == 0;
      highs[source] = is_fresh ? 10 + frame : (is_larger ? 1.04 : 1) * highs[source];
      expected.push_back(highs[source]);
      slots[frame].pixel = is_larger ? 1e6F : static_cast<float>(highs[source]);
      op.states[frame] = {on_device[source] + offsetof(Slot, state), is_fresh};
    }
    queue->copy(memory.get(), slots.data(), sizeof(slots));
    backend.kernels.launch(op, kMaxBatchFrames, *queue);
    queue->copy(slots.data(), memory.get(), sizeof(slots));
    queue->finish();
    for (int frame = 0; frame < kMaxBatchFrames; ++frame) {
      EXPECT_NEAR(1 / slots[frame].scale.gain, expected[frame], 0.01)
          << "Batch " << batch << ", frame " << frame;
    }
  }
}

TEST_P(Conformance, ColorizeRefusesAnEmptyScale) {
  EXPECT_THAT(refusal_of_planes(GetParam(), "colorize", {{"max", "0"}}, {{kOffsets, Image({2, 2}, 2)}}),
              HasSubstr("max must be greater than min"));
  EXPECT_THAT(refusal_of_planes(GetParam(), "colorize", {{"min", "0"}}, {{kDepth, Image({2, 2})}}),
              HasSubstr("greater than 0"));
}

}  // namespace
}  // namespace skysift::conformance
