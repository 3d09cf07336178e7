#include "pipeline/wire/loss_tracker.h"

#include <gmock/gmock.h>

namespace skysift {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

WireHeader frame(const std::string& topic, std::int64_t sequence) {
  return {topic, sequence, std::nullopt, {}, ""};
}

WireHeader end(const std::string& topic, std::int64_t sequence, Status status = Status::kComplete) {
  return {topic, sequence, WireHeader::End{status, sequence}, {}, ""};
}

TEST(LossTracker, SaysNothingOfInterleavedOrRepeatedTopics) {
  LossTracker tracker;
  for (const auto& header : {frame("a/", 0), frame("b/", 0), frame("a/", 1), end("a/", 2), frame("a/", 0)}) {
    EXPECT_THAT(tracker.observe(header), IsEmpty());
  }
  EXPECT_THAT(tracker.take_unfinished(), ElementsAre("a/", "b/"));
  EXPECT_THAT(tracker.take_unfinished(), IsEmpty());
}

TEST(LossTracker, FindsGapsAtTheStartInTheMiddleAndAtTheEnd) {
  LossTracker tracker;
  EXPECT_THAT(tracker.observe(frame("a/", 2)), ElementsAre("a/: missed 2 messages before sequence 2"));
  EXPECT_THAT(tracker.observe(frame("a/", 4)), ElementsAre("a/: missed 1 message before sequence 4"));
  EXPECT_THAT(tracker.observe(end("a/", 8)), ElementsAre("a/: missed 3 messages before sequence 8"));
  EXPECT_THAT(tracker.take_unfinished(), IsEmpty());
}

TEST(LossTracker, ReportsARestartAndASourceThatIsNotComplete) {
  LossTracker tracker;
  tracker.observe(frame("a/", 0));
  EXPECT_THAT(tracker.observe(frame("a/", 0)), ElementsAre("a/: began again without having ended"));
  EXPECT_THAT(tracker.observe(end("a/", 1, Status::kDamaged)),
              ElementsAre("a/: the source ended as damaged after 1 frame"));
}

WireHeader live(WireHeader header) {
  header.is_live = true;
  return header;
}

TEST(LossTracker, CameraMayBeJoinedLateCutIntoSegmentsAndRestarted) {
  LossTracker tracker;
  for (const auto& header :
       {frame("a/", 70), end("a/", 71, Status::kStopped), frame("a/", 71), end("a/", 72, Status::kStopped),
        frame("a/", 0), end("a/", 1, Status::kStopped)}) {
    EXPECT_THAT(tracker.observe(live(header)), IsEmpty());
  }
  EXPECT_THAT(tracker.take_unfinished(), IsEmpty());
}

TEST(LossTracker, FindsACamerasGapsWithinAndBetweenSegments) {
  LossTracker tracker;
  tracker.observe(live(frame("a/", 70)));
  EXPECT_THAT(tracker.observe(live(end("a/", 73))), ElementsAre("a/: missed 2 messages before sequence 73"));
  EXPECT_THAT(tracker.observe(live(frame("a/", 74))), ElementsAre("a/: missed 1 message before sequence 74"));
}

TEST(LossTracker, ForgetsCamerasRatherThanGrowing) {
  LossTracker tracker;
  for (int camera = 0; camera < 70'000; ++camera) {
    tracker.observe(live(frame(std::to_string(camera), 0)));
  }
  EXPECT_LT(tracker.take_unfinished().size(), 70'000);
}

}  // namespace
}  // namespace skysift
