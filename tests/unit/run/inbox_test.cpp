#include "pipeline/run/inbox.h"

#include <gtest/gtest.h>

namespace skysift {
namespace {

std::size_t most_frames_waiting(Size size, int batch_frames) {
  Monitor monitor;
  const Inbox inbox({.batch_frames = batch_frames}, monitor);
  auto frame = std::make_shared<Frame>();
  frame->picture.format.stored = size;
  return inbox.most_waiting({.source = nullptr, .frame = frame});
}

TEST(Inbox, OnlySmallFramesWaitInGreatNumbers) {
  EXPECT_EQ(most_frames_waiting({320, 240}, 64), 64);
  EXPECT_EQ(most_frames_waiting({1920, 1080}, 64), 16);
  EXPECT_EQ(most_frames_waiting({7680, 4320}, 64), 16);
  EXPECT_EQ(most_frames_waiting({320, 240}, 2), 2);
}

}  // namespace
}  // namespace skysift
