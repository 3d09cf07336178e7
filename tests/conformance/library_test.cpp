// The C++ library, through its public headers alone. An end-to-end test covers the installed package.

#include <gmock/gmock.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "library/skysift/pipeline.h"
#include "tests/conformance/support/backends.h"

namespace skysift::conformance::library {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Samples = std::vector<std::uint8_t>;
using StageInputs = std::span<const InputTensors>;

constexpr int kWidth = 161;
constexpr int kHeight = 121;

Pipeline open_on(const Target& target, PipelineSettings settings) {
  use_backend(target);
  settings.backend = target.is_cuda() ? "cuda" : "cpu";
  return Pipeline(settings);
}

/// Random squares, seen from `left` on.
Samples squares(int left) {
  Samples pixels;
  for (int y = 0; y < kHeight; ++y) {
    for (int x = left; x < left + kWidth; ++x) {
      std::minstd_rand random((y / 6 * 1000 + x / 6 + 1) * 7919);
      const auto value = random();
      pixels.push_back(static_cast<std::uint8_t>(value * value >> 24));
    }
  }
  return pixels;
}

ImageView gray_view(const Samples& pixels) {
  return {PixelFormat::kGray8, kWidth, kHeight, {pixels.data()}};
}

Samples image_of(const Result& result) {
  const auto values = result["image"].values<std::uint8_t>();
  return {values.begin(), values.end()};
}

Samples color_of(Pipeline& pipeline, const ImageView& image) {
  pipeline.push(image, 0);
  pipeline.finish();
  return image_of(pipeline.take().at(0));
}

/// The second image less the first, modulo 256.
CustomStage change_stage() {
  return {.type = "change",
          .inputs = {"gray image", "gray image"},
          .output = "gray image",
          .plan = [](StageInputs inputs) { return std::vector{inputs[1]["image"].spec}; },
          .run =
              [](StageInputs inputs, const OutputTensors& output) {
                std::ranges::transform(inputs[1]["image"].values<std::uint8_t>(),
                                       inputs[0]["image"].values<std::uint8_t>(),
                                       output["image"].values<std::uint8_t>().begin(), std::minus<>());
              }};
}

PipelineSettings with_change(const CustomStage& stage) {
  return {.yaml =
              "stages:\n"
              "  gray: {type: grayscale, input: frame}\n"
              "  change: {type: change, input: [previous(gray), gray]}\n"
              "  part: {type: crop, input: change, height: 100}\n",
          .outputs = {"part"},
          .custom_stages = {stage}};
}

TEST_P(Conformance, LibraryRunsACustomStageBetweenOthersAndStartsEachSequenceAfresh) {
  constexpr int kFrames = 20;
  Pipeline pipeline = open_on(GetParam(), with_change(change_stage()));
  std::vector<Samples> frames;
  std::generate_n(std::back_inserter(frames), kFrames, [&] { return squares(std::ssize(frames) * 5); });
  for (int sequence = 0; sequence < 2; ++sequence) {
    for (int frame = 0; frame < kFrames; ++frame) {
      pipeline.push(gray_view(frames[frame]), 100 + frame * 0.5);
    }
    pipeline.finish();
    const std::vector<Result> results = pipeline.take();
    ASSERT_EQ(results.size(), kFrames - 1);
    for (int frame = 1; frame < kFrames; ++frame) {
      Samples expected(kWidth * 100);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        expected[i] = frames[frame][i] - frames[frame - 1][i];
      }
      EXPECT_EQ(results[frame - 1].frame, frame);
      EXPECT_EQ(results[frame - 1].time, frame * 0.5);
      EXPECT_EQ(image_of(results[frame - 1]), expected);
    }
  }
}

TEST_P(Conformance, LibraryWaitsForEachFrameAndGivesListsAtTheirLength) {
  const CustomStage total{.type = "total",
                          .inputs = {"features"},
                          .output = "totals",
                          .plan =
                              [](StageInputs) {
                                return std::vector<ArraySpec>{{"scale", kFloat64, {1}}};
                              },
                          .run =
                              [](StageInputs inputs, const OutputTensors& output) {
                                for (const float scale : inputs[0]["scale"].values<float>()) {
                                  output["scale"].values<double>()[0] += scale;
                                }
                              }};
  Pipeline pipeline = open_on(GetParam(), {.graph = "features",
                                           .overrides = {"stages.sum={type: total, input: features}"},
                                           .outputs = {"features", "sum"},
                                           .custom_stages = {total}});
  for (int frame = 0; frame < 4; ++frame) {
    pipeline.push(gray_view(frame == 2 ? Samples(kWidth * kHeight) : squares(frame)), frame);
    pipeline.wait();
    const std::vector<Result> results = pipeline.take();
    ASSERT_EQ(results.size(), 2);
    const auto scales = results[0]["scale"].values<float>();
    EXPECT_EQ(scales.empty(), frame == 2);
    EXPECT_THAT(results[1]["scale"].values<double>(),
                ElementsAre(std::accumulate(scales.begin(), scales.end(), 0.0)));
    EXPECT_THROW((void)results[0]["scale"].values<double>(), UsageError);
    EXPECT_THROW((void)results[0]["size"], UsageError);
  }
}

TEST_P(Conformance, LibraryLooksAhead) {
  constexpr int kFrames = 12;
  Pipeline pipeline =
      open_on(GetParam(), {.graph = "stabilize",
                           .overrides = {"stages.plain={type: grayscale, input: steady}",
                                         "stages.change={type: change, input: [previous(plain), plain]}"},
                           .outputs = {"steady", "change"},
                           .custom_stages = {change_stage()}});
  for (int frame = 0; frame < kFrames; ++frame) {
    pipeline.push(gray_view(squares(frame % 2 * 3)), frame / 25.0);
  }
  EXPECT_THAT([&] { pipeline.wait(); }, ThrowsMessage<UsageError>(HasSubstr("\"steady\": it looks ahead")));
  pipeline.finish();
  std::vector<Result> results = pipeline.take();
  EXPECT_EQ(std::erase_if(results, [](const Result& result) { return result.stage == "change"; }),
            kFrames - 1);
  ASSERT_EQ(results.size(), kFrames);
  const auto mean_difference = [](const Samples& a, const Samples& b) {
    const auto distance = [](int first, int second) { return std::abs(first - second); };
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(), distance) / a.size();
  };
  EXPECT_LT(mean_difference(image_of(results[5]), image_of(results[6])),
            mean_difference(squares(0), squares(3)) / 3);

  pipeline.push(gray_view(squares(0)), 0);  // It is destroyed with a frame held.
}

TEST_P(Conformance, LibraryGivesEachDeepGrayItsNearestLevel) {
  Pipeline pipeline =
      open_on(GetParam(), {.yaml = "stages: {gray: {type: grayscale, input: frame}}", .outputs = {"gray"}});
  std::vector<std::uint16_t> deep;
  Samples nearest;
  for (int value = 0; value <= 65535; ++value) {
    deep.push_back(value);
    nearest.push_back(std::lround(value * 255.0 / 65535));
  }
  EXPECT_EQ(color_of(pipeline, {PixelFormat::kGray16, 256, 256, {deep.data()}, {512}}), nearest);
}

TEST_P(Conformance, LibraryReadsEachPixelFormatWithPaddedRows) {
  Pipeline pipeline =
      open_on(GetParam(), {.yaml = "stages: {all: {type: crop, input: frame}}", .outputs = {"all"}});
  const Samples bytes{1, 2, 3, 99, 4, 5, 6};
  EXPECT_THAT(color_of(pipeline, {PixelFormat::kRgb, 1, 2, {bytes.data()}, {4}}),
              ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(color_of(pipeline, {PixelFormat::kBgr, 1, 2, {bytes.data()}, {4}}),
              ElementsAre(3, 2, 1, 6, 5, 4));
  EXPECT_THAT(color_of(pipeline, {PixelFormat::kGray8, 1, 2, {bytes.data()}, {4}}),
              ElementsAre(1, 1, 1, 4, 4, 4));
  const std::array<std::uint16_t, 3> deep{200 * 257, 9, 65535};
  EXPECT_THAT(color_of(pipeline, {PixelFormat::kGray16, 1, 2, {deep.data()}, {4}}),
              ElementsAre(200, 200, 200, 255, 255, 255));

  // Two rows of BT.601's red, and one of gray.
  const Samples y{81, 0, 81, 0, 126};
  const Samples u{90, 0, 128};
  const Samples v{240, 128};
  const Samples uv{90, 240, 0, 128, 128};
  const Samples expected{254, 0, 0, 254, 0, 0, 128, 128, 128};
  EXPECT_EQ(color_of(pipeline, {PixelFormat::kI420, 1, 3, {y.data(), u.data(), v.data()}, {2, 2, 0}}),
            expected);
  ImageView nv12{PixelFormat::kNv12, 1, 3, {y.data(), uv.data()}, {2, 3}};
  EXPECT_EQ(color_of(pipeline, nv12), expected);
  nv12.matrix = YuvMatrix::kBt709;
  nv12.full_range = true;
  EXPECT_THAT(color_of(pipeline, nv12), ElementsAre(255, 36, 10, 255, 36, 10, 126, 126, 126));
}

TEST_P(Conformance, LibraryReportsBadFramesByExceptionAloneAndGoesOn) {
  const auto log = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(4);
  spdlog::default_logger()->sinks().push_back(log);
  {
    Pipeline pipeline = open_on(GetParam(), with_change(change_stage()));
    const Samples pixels = squares(0);
    const auto expect_refusal = [&](const ImageView& image, double time, const char* cause) {
      EXPECT_THAT([&] { pipeline.push(image, time); }, ThrowsMessage<UsageError>(HasSubstr(cause)));
    };
    pipeline.push(gray_view(pixels), 1);
    expect_refusal(gray_view(pixels), 1, "frame 1: time is 1, expected more than 1");
    expect_refusal(gray_view(pixels), NAN, "frame 1: time is nan");
    expect_refusal({PixelFormat::kRgb, 0, 0}, 2, "0x0 is empty");
    expect_refusal({PixelFormat::kRgb, 40000, 1}, 2, "past the limit");
    expect_refusal({PixelFormat::kRgb, 4, 4}, 2, "plane 0 is null");
    expect_refusal({PixelFormat::kRgb, 4, 4, {pixels.data()}, {4}}, 2, "expected at least 12 bytes");
    pipeline.push(gray_view(pixels), 2);
    pipeline.push({PixelFormat::kGray8, 8, 8, {pixels.data()}}, 3);
    EXPECT_THAT([&] { pipeline.wait(); },
                ThrowsMessage<Error>(HasSubstr("stage \"part\": a window of 8x100")));
    EXPECT_EQ(pipeline.take().size(), 1);

    pipeline.push(gray_view(pixels), 0);
    pipeline.push(gray_view(pixels), 1);
    pipeline.finish();
    EXPECT_EQ(pipeline.take().size(), 1);
  }
  spdlog::default_logger()->sinks().pop_back();
  EXPECT_THAT(log->last_formatted(), ElementsAre());
}

TEST_P(Conformance, LibraryPassesOnTheFaultsOfACustomStage) {
  const auto run_one_frame = [](Pipeline& pipeline) {
    pipeline.push(gray_view(squares(0)), 0);
    pipeline.finish();
  };
  CustomStage stage = change_stage();
  stage.run = [](StageInputs, const OutputTensors&) { throw std::domain_error("mine"); };
  Pipeline failing = open_on(GetParam(), with_change(stage));
  EXPECT_THROW(run_one_frame(failing), std::domain_error);
  EXPECT_THROW(run_one_frame(failing), std::domain_error);

  stage.plan = [](StageInputs) { return std::vector<ArraySpec>{{"image", kFloat32, {200, 200}}}; };
  Pipeline misshapen = open_on(GetParam(), with_change(stage));
  EXPECT_THAT([&] { run_one_frame(misshapen); },
              ThrowsMessage<Error>(HasSubstr("stage \"change\": a gray image is one array")));
}

TEST(Library, RefusesWrongSettings) {
  const auto expect_refusal = [](const PipelineSettings& settings, const char* cause) {
    EXPECT_THAT([&] { const Pipeline pipeline(settings); }, ThrowsMessage<UsageError>(HasSubstr(cause)));
  };
  expect_refusal({}, "either graph or yaml");
  expect_refusal({.graph = "features", .backend = "cude"}, "unknown backend \"cude\"");
  expect_refusal({.graph = "features", .outputs = {"feature"}}, "\"features\"");
  expect_refusal({.yaml = "stages: {gray: {type: grayscale, input: frame}}"}, "outputs must name");
  expect_refusal({.yaml = "stages:\n  gray: {type: gray}", .outputs = {"gray"}}, "yaml:2: stage \"gray\"");
  expect_refusal(with_change({}), "it needs a type");

  CustomStage stage = change_stage();
  stage.type = "sift";
  expect_refusal(with_change(stage), "name is taken");
  stage = change_stage();
  stage.output = "features";
  expect_refusal(with_change(stage), "output is \"features\"");
  stage = change_stage();
  stage.inputs[0] = "motion";
  expect_refusal(with_change(stage), "gives gray image, but change takes motion");
}

}  // namespace
}  // namespace skysift::conformance::library
