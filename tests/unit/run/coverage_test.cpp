#include "pipeline/run/coverage.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace skysift {
namespace {

/// At 59.94 fps, in whole milliseconds as Matroska has them.
Coverage video_coverage(int frames, const std::set<int>& lost = {}) {
  Coverage coverage;
  for (int frame = 0; frame < frames; ++frame) {
    if (!lost.contains(frame)) {
      coverage.add({.time = std::round(frame * 1001 / 60.0) / 1000, .size = {}, .file = {}});
    }
  }
  return coverage;
}

Coverage stills_coverage(const std::vector<std::string>& names) {
  Coverage coverage;
  for (const std::string& name : names) {
    coverage.add({.size = {}, .file = name});
  }
  return coverage;
}

TEST(Coverage, DoesNotGrowWithAVideosLength) {
  EXPECT_EQ(video_coverage(100'000).spans().size(), video_coverage(10).spans().size());
}

TEST(Coverage, SeesEachLostFrameBesideOldGapsAndGrowth) {
  constexpr int kFrames = 60;
  std::mt19937 random(5);
  std::uniform_int_distribution any_frame(0, kFrames - 1);
  for (int round = 0; round < 50; ++round) {
    const int gap = any_frame(random);
    const std::set<int> old_gap{gap, gap + 1 + round % 2 * kFrames};
    const Coverage earlier = video_coverage(kFrames, old_gap);
    EXPECT_TRUE(video_coverage(kFrames + round, old_gap).includes(earlier));
    EXPECT_TRUE(video_coverage(kFrames).includes(earlier));
    for (int frame = 0; frame < kFrames; ++frame) {
      std::set<int> lost = old_gap;
      const bool is_new = lost.insert(frame).second;
      EXPECT_EQ(video_coverage(2 * kFrames, lost).includes(earlier), !is_new) << gap << ", " << frame;
    }
  }
}

TEST(Coverage, CanLeaveOutItsEnd) {
  const Coverage start = video_coverage(120, {110}).without_last(1);
  EXPECT_TRUE(video_coverage(62).includes(start));
  EXPECT_FALSE(video_coverage(58).includes(start));
}

TEST(Coverage, KnowsStillsByNameInAnyOrder) {
  const Coverage earlier = stills_coverage({"b.jpg", "d.jpg"});
  EXPECT_TRUE(stills_coverage({"a.jpg", "d.jpg", "c.jpg", "b.jpg"}).includes(earlier));
  EXPECT_FALSE(stills_coverage({"a.jpg", "b.jpg", "c.jpg"}).includes(earlier));
}

}  // namespace
}  // namespace skysift
