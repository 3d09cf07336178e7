// Where SIFT finds keypoints.

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/keypoints.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::Peak;
using reference::SiftOptions;

/// A picture with the reference's answer. Tests keep theirs in statics, so that all targets share the work.
struct Case {
  Case(const Image& gray, const SiftOptions& options)
      : stage(stage_of("sift", keeping_all(gray.size, options), gray)),
        input(bytes_of(gray)),
        peaks(find_peaks(sift_octaves(gray, options.upscale), options)) {}

  Stage stage;
  Bytes input;
  std::vector<Peak> peaks;
};

std::vector<Case> cases_of(const std::vector<Size>& sizes, const SiftOptions& options) {
  std::vector<Case> cases;
  for (const Size size : sizes) {
    cases.emplace_back(terrain(size, static_cast<int>(cases.size())), options);
  }
  return cases;
}

void check(const Target& target, const std::vector<Case>& cases) {
  std::size_t peaks = 0;
  std::size_t marginal = 0;
  for (const Case& one : cases) {
    const std::vector<Output> outputs = run_batch(target, one.stage, {one.input});
    EXPECT_TRUE(are_keypoints_of(keypoints_of(outputs.front()), one.peaks)) << one.stage.description;
    expect_bytes_of_best_cpu(target, one.stage, {one.input}, outputs);
    peaks += one.peaks.size();
    marginal += std::ranges::count_if(one.peaks, &Peak::marginal);
  }
  EXPECT_LT(marginal, peaks / 20) << "The reference leaves too much open for this test to mean anything";
}

/// How many columns, or rows, of the first octave hold a keypoint that must be found.
int lines_with_peaks(const Case& one, double Peak::*coordinate) {
  std::set<long> lines;
  for (const Peak& peak : one.peaks) {
    if (peak.octave == 0 && !peak.marginal) {
      lines.insert(std::lround(peak.*coordinate / peak.pixel_size));
    }
  }
  return static_cast<int>(lines.size());
}

// The GPU works in strips 216 wide, and the CPU in tiles of 496x62. Both may start at the edge, or after the
// border of 4, and the last one may hold a single column or row.
TEST_P(Conformance, SiftFindsThePeaksAtSizesAroundItsTiles) {
  static const std::vector<Case> cases = cases_of({{215, 125},
                                                   {216, 124},
                                                   {217, 123},
                                                   {221, 133},
                                                   {224, 132},
                                                   {225, 131},
                                                   {433, 67},
                                                   {449, 129},
                                                   {495, 61},
                                                   {496, 62},
                                                   {497, 63},
                                                   {501, 69},
                                                   {504, 70},
                                                   {505, 71},
                                                   {640, 37},
                                                   {641, 38},
                                                   {1001, 67},
                                                   {1137, 35}},
                                                  {});
  check(GetParam(), cases);
}

TEST_P(Conformance, SiftFindsThePeaksOfDoubledPictures) {
  static const std::vector<Case> cases = cases_of(
      {{108, 63}, {109, 62}, {113, 67}, {248, 31}, {249, 32}, {253, 36}, {521, 260}}, {.upscale = true});
  check(GetParam(), cases);
}

TEST_P(Conformance, SiftFindsThePeaksOfNarrowPictures) {
  static const std::vector<Case> plain = cases_of(
      {{16, 16}, {17, 17}, {16, 900}, {900, 16}, {30, 500}, {31, 500}, {500, 30}, {500, 31}, {33, 33}}, {});
  static const std::vector<Case> doubled =
      cases_of({{9, 9}, {9, 700}, {700, 9}, {16, 200}}, {.upscale = true});
  check(GetParam(), plain);
  check(GetParam(), doubled);
}

TEST_P(Conformance, SiftObeysItsContrastAndEdgeOptions) {
  static const std::vector<Case> cases{{terrain({260, 140}), {.contrast = 0.02}},
                                       {terrain({260, 140}), {.edge = 2}},
                                       {terrain({260, 140}), {.contrast = 1e-5, .edge = 1000}},
                                       {faded(terrain({260, 140}), 0.1), {.contrast = 0.002}}};
  check(GetParam(), cases);
}

TEST_P(Conformance, SiftFindsThePeaksOf1080p) {
  static const std::vector<Case> cases = cases_of({{1920, 1080}}, {});
  check(GetParam(), cases);

  // Nearly every column and row has a keypoint, so a faulty seam shows wherever the tiles may end.
  EXPECT_GT(lines_with_peaks(cases[0], &Peak::x), 1870);
  EXPECT_GT(lines_with_peaks(cases[0], &Peak::y), 1060);
}

TEST_P(Conformance, SiftFindsThePeaksOfALargerOddSize) {
  static const std::vector<Case> cases = cases_of({{2203, 1237}}, {});
  check(GetParam(), cases);
}

TEST_P(Conformance, SiftHasSevenOctavesAtMost) {
  // This blob is a keypoint of the seventh octave, and would be one of the eighth in the doubled picture.
  static const Image gray = rounded(reference::make_image({1025, 1025}, 1, [](int x, int y, int) {
    return 255 * std::exp(-((x - 500) * (x - 500) + (y - 520) * (y - 520)) / (2 * 180.0 * 180.0));
  }));
  const auto finds_blob = [](const char* upscale) {
    return std::ranges::any_of(run_sift(GetParam(), gray, {{"upscale", upscale}}),
                               [](const Keypoint& keypoint) { return keypoint.scale > 140; });
  };
  EXPECT_TRUE(finds_blob("false"));
  EXPECT_FALSE(finds_blob("true"));
}

TEST_P(Conformance, SiftFindsNothingInConstantPictures) {
  for (const double level : {0, 1, 127, 255}) {
    for (const bool upscale : {false, true}) {
      const Image gray({230, 70}, 1, level);
      const Settings settings = keeping_all(gray.size, {.upscale = upscale, .contrast = 1e-5});
      EXPECT_EQ(run_stage(GetParam(), "sift", settings, gray).length, 0) << level << " " << upscale;
    }
  }
}

TEST_P(Conformance, SiftFindsNothingInTinyPictures) {
  const auto count = [](Size size, bool upscale) {
    return run_stage(GetParam(), "sift", keeping_all(size, {.upscale = upscale}), terrain(size)).length;
  };
  for (const Size size : {Size{1, 1}, {2, 2}, {1, 300}, {300, 1}, {8, 300}, {300, 8}}) {
    EXPECT_EQ(count(size, false), 0) << size.width << "x" << size.height;
    EXPECT_EQ(count(size, true), 0) << size.width << "x" << size.height;
  }
  EXPECT_EQ(count({15, 300}, false), 0);
  EXPECT_EQ(count({300, 15}, false), 0);
}

TEST_P(Conformance, SiftDoublesPicturesUnderOneMegapixelByDefault) {
  const auto least_scale = [](Size size) {
    // A corner of fine detail is enough, and the rest costs little.
    const Image corner = terrain({100, 100});
    const Image gray = reference::make_image(
        size, 1, [&](int x, int y, int) { return x < 100 && y < 100 ? corner.at(x, y) : 128; });
    double least = 100;
    for (const Keypoint& keypoint : run_sift(GetParam(), gray, {})) {
      least = std::min(least, keypoint.scale);
    }
    return least;
  };
  EXPECT_LT(least_scale({1001, 999}), 1.2);
  EXPECT_NEAR(least_scale({1000, 1000}), 1.9, 0.3);
}

}  // namespace
}  // namespace skysift::conformance
