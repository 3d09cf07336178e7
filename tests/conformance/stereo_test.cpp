#include "tests/conformance/reference/stereo.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "pipeline/core/error.h"
#include "pipeline/graph/kinds.h"
#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/random.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

using reference::make_image;
using reference::StereoOptions;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Port gray_port(Size size, int bits) {
  if (bits == 8) {
    return Port::image(kGrayImage, size);
  }
  return bits == 16 ? Port::plane(kGray16Image, "image", kUint16, size)
                    : Port::plane(kGray32Image, "image", kUint32, size);
}

/// The images one after the other, as their ports lay them out.
Bytes laid_out(const std::vector<Image>& images, int bits) {
  Bytes bytes;
  for (const Image& image : images) {
    const std::size_t end = bytes.size() + gray_port(image.size, bits).bytes();
    for (const double value : image.values) {
      for (int shift = 0; shift < bits; shift += 8) {
        bytes.push_back(static_cast<std::byte>(static_cast<std::uint32_t>(value) >> shift));
      }
    }
    bytes.resize(end, StageRunner::kPoison);
  }
  return bytes;
}

std::vector<std::uint64_t> run_census(const Target& target, const Image& image, int bits,
                                      const std::string& variant) {
  const Stage stage = stage_of("census", {{"variant", variant}}, gray_port(image.size, bits));
  const Output output =
      run_batch(target, stage, {laid_out({Image(image.size)}, bits), laid_out({image}, bits)})[1];
  if (variant == "symmetric") {
    const std::vector<std::uint32_t> codes = output.array<std::uint32_t>(0);
    return {codes.begin(), codes.end()};
  }
  return output.array<std::uint64_t>(0);
}

TEST_P(Conformance, CensusMatchesTheReferenceAtEveryDepth) {
  Random random(1);
  for (const int bits : {8, 16, 32}) {
    // Few values make ties. They differ in the highest and the lowest bit, which signs and floats would get
    // wrong.
    const double half = std::ldexp(1, bits - 1);
    const double values[] = {0, 1, half - 1, half, half + 1, 2 * half - 2, 2 * half - 1};
    for (const Size size : {Size{1, 1}, {8, 20}, {20, 6}, {9, 7}, {64, 32}, {69, 37}, {134, 18}}) {
      const Image image =
          make_image(size, 1, [&](int, int, int) { return values[random.below(std::size(values))]; });
      for (const std::string variant : {"full", "libsgm", "symmetric"}) {
        EXPECT_EQ(run_census(GetParam(), image, bits, variant), reference::census(image, variant))
            << variant << " of " << bits << " bits at " << size.width << "x" << size.height;
      }
    }
  }
}

TEST_P(Conformance, CensusOfRampsIsKnown) {
  const Image across = make_image({9, 7}, 1, [](int x, int, int) { return x; });
  const Image down = make_image({9, 7}, 1, [](int, int y, int) { return y; });
  const auto centre = [](const Image& image, const std::string& variant) {
    return run_census(GetParam(), image, 8, variant)[31];
  };
  EXPECT_EQ(centre(across, "full"), 0x3C1E0F078783C1E0);
  EXPECT_EQ(centre(across, "libsgm"), 0xF0F0F0F0F0F0);
  EXPECT_EQ(centre(across, "symmetric"), 0x03C1E0F0);
  EXPECT_EQ(centre(down, "full"), 0x3FFFFFF800000000);
  EXPECT_EQ(centre(down, "libsgm"), 0xFFFFFF000000);
  EXPECT_EQ(centre(down, "symmetric"), 0);
}

Stage stereo_stage(const Settings& settings, Size size, int bits = 8) {
  std::string description = fmt::format("stereo of {}x{}, {} bits", size.width, size.height, bits);
  for (const auto& [key, value] : settings) {
    description += fmt::format(", {}: {}", key, value);
  }
  return {description, [=](const Backend& backend, int frames) {
            return StageRunner(backend, "stereo", settings, {gray_port(size, bits), gray_port(size, bits)},
                               frames);
          }};
}

Image run_stereo(const Target& target, const Settings& settings, const std::vector<Image>& views,
                 int bits = 8) {
  const Output output =
      run_batch(target, stereo_stage(settings, views[0].size, bits), {laid_out(views, bits)})[0];
  const std::vector<float> values = output.array<float>(0);
  Image disparity(views[0].size);
  disparity.values.assign(values.begin(), values.end());
  return disparity;
}

/// Views of blocks at random disparities within the options' range, with noise, which trouble every check.
std::vector<Image> cluttered_views(Size size, int bits, const StereoOptions& options, Random& random) {
  const Image ground = terrain(size, random.below(1000));
  std::vector<int> disparities(64);
  std::ranges::generate(disparities, [&] {
    return options.min_disparity + random.below(std::min(options.disparities, size.width));
  });
  const double gain = bits == 8 ? 1 : 257;
  const auto with_noise = [&](double value) {
    return std::floor(gain * std::clamp(value + random.between(-3, 3), 0.0, 255.0));
  };
  const Image left = make_image(size, 1, [&](int x, int y, int) { return with_noise(ground.at(x, y)); });
  const Image right = make_image(size, 1, [&](int x, int y, int) {
    const int disparity = disparities[(x / 29 + y / 13 * 7) % disparities.size()];
    return with_noise(ground.at(std::clamp(x + disparity, 0, size.width - 1), y));
  });
  return {left, right};
}

/// NaN is unequal to itself.
Image comparable(Image disparity) {
  std::ranges::replace_if(
      disparity.values, [](double value) { return std::isnan(value); }, -1e6);
  return disparity;
}

void check(const Target& target, Size size, int bits, StereoOptions options, Random& random) {
  options.check_views = false;  // These views are so cluttered that it would leave little to compare.
  const Settings settings{{"disparities", fmt::to_string(options.disparities)},
                          {"min_disparity", fmt::to_string(options.min_disparity)},
                          {"paths", fmt::to_string(options.paths)},
                          {"p1", fmt::to_string(options.p1)},
                          {"p2", fmt::to_string(options.p2)},
                          {"uniqueness", fmt::to_string(options.uniqueness)},
                          {"cross_check", fmt::to_string(options.cross_check)},
                          {"speckle", fmt::to_string(options.speckle)},
                          {"fill", fmt::to_string(options.fill)},
                          {"check_views", "false"}};
  const std::vector<Image> views = cluttered_views(size, bits, options, random);
  EXPECT_TRUE(is_equal(comparable(run_stereo(target, settings, views, bits)),
                       comparable(reference::stereo(views[0], views[1], bits, options))))
      << stereo_stage(settings, size, bits).description;
}

TEST_P(Conformance, StereoMatchesTheReferenceForEveryRange) {
  Random random(2);
  for (const int paths : {4, 8}) {
    check(GetParam(), {150, 70}, 8, {.disparities = 16, .paths = paths}, random);
    check(GetParam(), {99, 34}, 16, {.disparities = 64, .min_disparity = -20, .paths = paths}, random);
    check(GetParam(), {160, 18}, 8, {.paths = paths, .speckle = 20}, random);
    check(GetParam(), {121, 9}, 8, {.disparities = 150, .min_disparity = -70, .paths = paths, .speckle = 5},
          random);
    check(GetParam(), {301, 17}, 8, {.disparities = 256, .min_disparity = 3, .paths = paths, .speckle = 0},
          random);
  }
}

TEST_P(Conformance, StereoMatchesTheReferenceForRandomOptions) {
  Random random(3);
  for (const Size size :
       {Size{1, 1}, {1, 20}, {40, 1}, {2, 2}, {5, 33}, {32, 16}, {33, 65}, {63, 32}, {227, 15}, {70, 41}}) {
    StereoOptions options{.disparities = 16 + random.below(80),
                          .min_disparity = random.below(30) - 20,
                          .paths = 4 + 4 * random.below(2),
                          .p1 = 1 + random.below(30),
                          .uniqueness = random.below(4) / 16.0,
                          .cross_check = random.below(3) > 0,
                          .speckle = random.below(size.width),
                          .fill = random.below(12)};
    options.p2 -= random.below(options.p2 - options.p1 + 1);
    check(GetParam(), size, 8 + 8 * random.below(2), options, random);
  }
  check(GetParam(), {60, 20}, 8, {.disparities = 17, .p1 = 63, .uniqueness = 0.5, .fill = 256}, random);
  check(GetParam(), {30, 9}, 8, {.disparities = 16, .min_disparity = 4096}, random);
  check(GetParam(), {30, 9}, 8, {.disparities = 16, .min_disparity = -4096}, random);
}

TEST_P(Conformance, StereoGivesTheSameBytesInAnyBatch) {
  Random random(4);
  const Size size{75, 37};
  std::vector<Bytes> pairs(3);
  std::ranges::generate(pairs,
                        [&] { return laid_out(cluttered_views(size, 8, {.disparities = 32}, random), 8); });
  expect_same_bytes(GetParam(), stereo_stage({{"disparities", "32"}, {"speckle", "30"}}, size), pairs, 3);
}

TEST_P(Conformance, StereoDropsTheFramesThatTheReferenceDrops) {
  const Size size{201, 61};
  const Image ground = terrain({size.width + 9, size.height}, 1);
  const Image other = noise(size, 1, 2);
  const Image left = cropped(ground, 0, 0, size);
  std::set<bool> verdicts;
  for (int related = 0; related < size.height; related += 10) {
    const int bits = related % 20 == 0 ? 8 : 16;
    const Image right = make_image(
        size, 1, [&](int x, int y, int) { return y < related ? ground.at(x + 9, y) : other.at(x, y); });
    const Image expected = reference::stereo(left, right, bits, {.disparities = 16, .speckle = 10});
    const Image found =
        run_stereo(GetParam(), {{"disparities", "16"}, {"speckle", "10"}}, {left, right}, bits);
    EXPECT_TRUE(is_equal(comparable(found), comparable(expected))) << related << " related rows";
    verdicts.insert(std::ranges::all_of(found.values, [](double value) { return std::isnan(value); }));
  }
  EXPECT_EQ(verdicts.size(), 2);
}

/// The share of a window's pixels that are within half a pixel of `truth`, or are NaN like it.
double share_near(const Image& disparity, int left, int top, Size size, double truth) {
  const auto is_right = [&](double value) {
    return std::isnan(truth) ? std::isnan(value) : std::abs(value - truth) <= 0.5;
  };
  return static_cast<double>(std::ranges::count_if(cropped(disparity, left, top, size).values, is_right)) /
         size.area();
}

TEST_P(Conformance, StereoFindsAPostBeforeAWall) {
  // The wall is at a disparity of 5. The post is at 35, and hides columns 70 to 99 from the right camera.
  const Size size{180, 40};
  const Image wall = noise({200, 40}, 1, 1);
  const Image post = noise({200, 40}, 1, 2);
  const auto view = [&](int wall_shift, int post_shift) {
    return make_image(size, 1, [&](int x, int y, int) {
      return x + post_shift >= 100 && x + post_shift < 150 ? post.at(x + post_shift, y)
                                                           : wall.at(x + wall_shift, y);
    });
  };
  const Image disparity = run_stereo(GetParam(), {}, {view(0, 0), view(5, 35)});
  EXPECT_GT(share_near(disparity, 8, 0, {58, 40}, 5), 0.98) << "up to the left edge";
  EXPECT_GT(share_near(disparity, 154, 0, {26, 40}, 5), 0.98);
  EXPECT_GT(share_near(disparity, 104, 0, {42, 40}, 35), 0.98);
  EXPECT_GT(share_near(disparity, 75, 0, {20, 40}, NAN), 0.6);
}

TEST_P(Conformance, StereoKeepsASmallThingInANoisySky) {
  const Size size{320, 160};
  const Image thing = noise(size, 1, 1);
  Random random(5);
  const auto view = [&](int shift) {
    return make_image(size, 1, [&](int x, int y, int) {
      const bool is_thing = x + shift >= 150 && x + shift < 190 && y >= 60 && y < 90;
      return is_thing ? thing.at(x + shift, y) : 198 + random.below(5);
    });
  };
  EXPECT_GT(share_near(run_stereo(GetParam(), {}, {view(0), view(12)}), 154, 64, {32, 22}, 12), 0.98);
}

TEST_P(Conformance, StereoOfVeryWideViewsIsTheSameOnTheGpu) {
  if (!GetParam().is_cuda()) {
    GTEST_SKIP() << "Only for the GPU";
  }
  Random random(6);
  for (const std::string disparities : {"50", "128", "256"}) {
    const std::vector<Image> views = cluttered_views({9001, 37}, 8, {.disparities = 50}, random);
    const Settings settings{{"disparities", disparities}, {"check_views", "false"}};
    EXPECT_TRUE(is_equal(comparable(run_stereo(GetParam(), settings, views)),
                         comparable(run_stereo(best_cpu_target(), settings, views))))
        << disparities;
  }
}

TEST_P(Conformance, StereoReachesBeyondFourGibibytes) {
  if (!GetParam().is_cuda()) {
    GTEST_SKIP() << "The CPU takes its turn beside the GPU, on a host that is made for such sizes";
  }
  const Size size{4096, 2304};
  const Image ground = noise({size.width + 250, size.height}, 1);
  const std::vector<Image> views{cropped(ground, 0, 0, size), cropped(ground, 250, 0, size)};
  const Image disparity = run_stereo(GetParam(), {{"disparities", "256"}}, views);
  EXPECT_GT(share_near(disparity, 254, 0, {size.width - 254, size.height}, 250), 0.9999);
  EXPECT_TRUE(is_equal(comparable(disparity),
                       comparable(run_stereo(best_cpu_target(), {{"disparities", "256"}}, views))));
}

TEST_P(Conformance, StereoFindsNothingInBlankViews) {
  const Image blank({90, 30}, 1, 200);
  EXPECT_EQ(share_near(run_stereo(GetParam(), {}, {blank, blank}), 0, 0, blank.size, NAN), 1);
}

TEST_P(Conformance, StereoRefusesWhatItCannotDo) {
  const auto plan = [](const Settings& settings, Size right) {
    const StageRunner runner(use_backend(GetParam()), "stereo", settings,
                             {gray_port({40, 30}, 8), gray_port(right, 8)}, 1);
  };
  EXPECT_THAT(
      [&] {
        plan({}, {40, 31});
      },
      ThrowsMessage<Error>(HasSubstr("is 40x30 and \"input2\" is 40x31")));
  EXPECT_THAT(([&] {
                plan({{"p1", "30"}, {"p2", "20"}}, {40, 30});
              }),
              ThrowsMessage<Error>(HasSubstr("must not exceed p2")));
}

}  // namespace
}  // namespace skysift::conformance
