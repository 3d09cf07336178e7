// The stages `octaves` and `dog`.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::ScaleSpace;
using reference::ScaleSpaceOptions;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr double kFirstOctaveTolerance = 2e-6;
constexpr double kTolerance = 1e-5;

Settings settings_of(const ScaleSpaceOptions& options) {
  return {{"sigma", fmt::to_string(options.sigma)},
          {"intervals", fmt::to_string(options.intervals)},
          {"octaves", fmt::to_string(options.octaves)},
          {"epsilon", fmt::to_string(options.epsilon)},
          {"compensate", fmt::to_string(options.compensate)},
          {"input_sigma", fmt::to_string(options.input_sigma)}};
}

ScaleSpace run_dog(const Target& target, const Settings& settings, const Output& octaves) {
  return run_batch(target, stage_of("dog", settings, octaves.port), {octaves.laid_out()}).front().octaves();
}

void expect_near(const ScaleSpace& actual, const ScaleSpace& expected, double first_tolerance,
                 double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t octave = 0; octave < actual.size(); ++octave) {
    EXPECT_TRUE(is_near(actual[octave], expected[octave], octave == 0 ? first_tolerance : tolerance))
        << "In octave " << octave;
  }
}

/// Checks both stages, where `settings` stand for `options`.
void check(const Target& target, const Image& gray, const Settings& settings,
           const ScaleSpaceOptions& options) {
  const Stage stage = stage_of("octaves", settings, gray);
  const std::vector<Output> outputs = run_batch(target, stage, {bytes_of(gray)});
  expect_bytes_of_best_cpu(target, stage, {bytes_of(gray)}, outputs);

  SCOPED_TRACE(stage.description);
  const ScaleSpace expected = gaussian_octaves(gray, options);
  expect_near(outputs[0].octaves(), expected, kFirstOctaveTolerance, kTolerance);
  SCOPED_TRACE("dog");
  expect_near(run_dog(target, {}, outputs[0]), differences(expected), kTolerance, kTolerance);
}

TEST_P(Conformance, OctavesJoinTheirStripsAndTiles) {
  for (const Size size : {Size{1030, 19}, {2048, 9}}) {
    check(GetParam(), noise(size, 1), {}, {});
  }
}

/// The first octave of one white pixel on black. Each layer is the product of its kernel with itself.
struct ImpulseResponse {
  static constexpr int kCentre = 70;

  ImpulseResponse(const Target& target, const ScaleSpaceOptions& options) {
    Image gray({2 * kCentre + 1, 2 * kCentre + 1});
    gray.at(kCentre, kCentre) = 255;
    const ScaleSpace octaves = run_stage(target, "octaves", settings_of(options), gray).octaves();
    for (const Image& layer : octaves.at(0)) {
      int radius = kCentre;
      while (radius > 0 && layer.at(kCentre + radius, kCentre) == 0) {
        --radius;
      }
      radii.push_back(radius);
      centre_weights.push_back(std::sqrt(layer.at(kCentre, kCentre)));
    }
  }

  std::vector<int> radii;
  std::vector<double> centre_weights;
};

TEST_P(Conformance, OctavesAndDogTakeAwkwardSizes) {
  std::vector<Size> sizes = awkward_sizes();
  // A side of 31 is the least that has a second octave.
  sizes.insert(sizes.end(), {{30, 64}, {31, 64}, {64, 30}, {64, 31}, {61, 61}, {259, 131}});
  for (const Size size : sizes) {
    check(GetParam(), noise(size, 1), {}, {});
  }
}

TEST_P(Conformance, OctavesAndDogObeyTheirOptions) {
  const std::vector<ScaleSpaceOptions> cases{{.epsilon = 0.1725, .compensate = false},
                                             {.epsilon = 1e-4},
                                             {.epsilon = 0.999},
                                             {.intervals = 1},
                                             {.intervals = 5, .octaves = 2},
                                             {.octaves = 1},
                                             {.octaves = 16},
                                             {.input_sigma = 0},
                                             {.input_sigma = 1.59},
                                             {.sigma = 0.1, .compensate = false},
                                             {.sigma = 5.25, .compensate = false}};
  const Image gray = terrain({135, 123});
  for (const ScaleSpaceOptions& options : cases) {
    check(GetParam(), gray, settings_of(options), options);
  }
}

TEST_P(Conformance, OctavesHaveKnownRadiiAndCentreWeights) {
  const auto about = [](double weight) { return DoubleNear(weight, 1e-6); };
  const ImpulseResponse short_kernels(GetParam(), {.epsilon = 0.1725, .compensate = false});
  EXPECT_THAT(short_kernels.radii, ElementsAre(3, 5, 6, 9, 12));
  EXPECT_THAT(short_kernels.centre_weights, ElementsAre(about(0.256038), about(0.178863), about(0.130053),
                                                        about(0.091392), about(0.065655)));

  const ImpulseResponse long_kernels(GetParam(), {.epsilon = 1e-4, .compensate = false});
  EXPECT_THAT(long_kernels.radii, ElementsAre(7, 10, 14, 20, 28));

  const ImpulseResponse longest_kernels(GetParam(), {.sigma = 5.25, .compensate = false});
  EXPECT_EQ(longest_kernels.radii.back(), 64);
}

TEST_P(Conformance, OctavesRefuseImpossibleBlurs) {
  const auto refusal = [](const Settings& settings) {
    return refusal_of(GetParam(), "octaves", settings, {64, 64});
  };
  EXPECT_THAT(refusal({{"sigma", "5.3"}}), HasSubstr("radius of 65"));
  EXPECT_THAT(refusal({{"input_sigma", "1.6"}}), HasSubstr("less than sigma"));
  EXPECT_THAT(refusal({{"epsilon", "0"}}), HasSubstr("epsilon is 0"));
  EXPECT_THAT(refusal({{"epsilon", "1"}}), HasSubstr("epsilon is 1"));
}

TEST_P(Conformance, DogOfAConstantIsZeroUpToTheBorders) {
  for (const double level : {1, 100, 255}) {
    const Output octaves = run_stage(GetParam(), "octaves", {}, Image({75, 67}, 1, level));
    expect_near(run_dog(GetParam(), {}, octaves), differences(gaussian_octaves(Image({75, 67}), {})), 1e-6,
                1e-6);
  }
}

TEST_P(Conformance, DogIsExactWithAndWithoutRectifying) {
  const Output octaves = run_stage(GetParam(), "octaves", {}, noise({131, 67}, 1));
  for (const bool rectify : {false, true}) {
    ScaleSpace expected = differences(octaves.octaves(), rectify);
    for (reference::Octave& octave : expected) {
      for (Image& layer : octave) {
        const std::vector<float> floats(layer.values.begin(), layer.values.end());
        layer.values.assign(floats.begin(), floats.end());
      }
    }
    expect_near(run_dog(GetParam(), {{"rectify", fmt::to_string(rectify)}}, octaves), expected, 0, 0);
  }
}

}  // namespace
}  // namespace skysift::conformance
