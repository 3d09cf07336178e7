#include "pipeline/sources/rtsp/rtp.h"

#include <gmock/gmock.h>

#include "pipeline/sources/rtsp/backlog.h"
#include "pipeline/sources/rtsp/rtp_timeline.h"

namespace skysift::rtsp {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;

constexpr int kGap = -1;

TEST(Rtp, PayloadLiesBetweenExtensionAndPadding) {
  const std::vector<std::uint8_t> bytes{0xB1, 0xE0, 1, 2, 0, 0, 1, 0, 0, 0, 0, 7,  // The fixed header,
                                        9,    9,    9, 9,                          // a contributor,
                                        0xAB, 0xAC, 0, 1, 8, 8, 8, 8,              // an extension.
                                        42,   43,   0, 2};
  EXPECT_THAT(parse_rtp(bytes), testing::Optional(testing::FieldsAre(96, true, 258, 256, 7, testing::_)));
  const Bytes payload = parse_rtp(bytes).value().payload;
  EXPECT_THAT(std::vector(payload.begin(), payload.end()), ElementsAre(42, 43));
  for (std::size_t size = 0; size < bytes.size() - 1; ++size) {
    EXPECT_FALSE(parse_rtp(Bytes(bytes).first(size))) << size;
  }
}

struct Sequencing : testing::Test {
  void push(std::initializer_list<int> numbers, std::uint32_t sender = 1) {
    for (const int number : numbers) {
      const std::vector<std::uint8_t> payload{static_cast<std::uint8_t>(number)};
      sequencer.push({96, false, static_cast<std::uint16_t>(number), 0, sender, payload}, now);
    }
  }

  std::vector<int> seen;
  Clock::time_point now;
  RtpSequencer sequencer{[this](const RtpPacket& packet, bool follows_gap) {
    EXPECT_EQ(packet.payload[0], packet.sequence % 256);
    if (follows_gap) {
      seen.push_back(kGap);
    }
    seen.push_back(packet.sequence);
  }};
};

TEST_F(Sequencing, MendsOrderAndRepeatsAcrossTheWrap) {
  push({65534, 0, 1, 0, 65535, 65534, 2});
  EXPECT_THAT(seen, ElementsAre(65534, 65535, 0, 1, 2));
}

TEST_F(Sequencing, GivesUpOnAPacketInTime) {
  push({1, 3});
  EXPECT_THAT(seen, ElementsAre(1));
  now += 2 * RtpSequencer::kMaxWait;
  push({4, 2});
  EXPECT_THAT(seen, ElementsAre(1, kGap, 3, 4));
}

TEST_F(Sequencing, HoldsFewPackets) {
  for (int number = 0; number < 2000; number += 2) {
    push({number});
  }
  EXPECT_EQ(std::ranges::count(seen, kGap), 999 - RtpSequencer::kMaxWaiting);
}

TEST_F(Sequencing, FollowsASenderThatStartsAnew) {
  push({5000, 7, 8});
  push({3, 4}, /*sender=*/2);
  EXPECT_THAT(seen, ElementsAre(5000, kGap, 7, 8, kGap, 3, 4));
}

TEST(RtpTimeline, FollowsTimestampsWhileTheyAreCredible) {
  RtpTimeline timeline;
  const Clock::time_point start;
  const std::int64_t first = timeline.ticks_of(0xFFFF'FF00, start);
  EXPECT_EQ(timeline.ticks_of(0x100, start) - first, 0x200);
  EXPECT_EQ(timeline.ticks_of(0, start) - first, 0x100);
  EXPECT_EQ(timeline.ticks_of(1'000'000'000, start + seconds(1)) - first, 0x200 + 90'000);
  timeline.restart();
  EXPECT_EQ(timeline.ticks_of(1'000'000'001, start + seconds(86'401)) - first, 0x200 + 86'401LL * 90'000);
}

TEST(Backlog, DropsWhatHasWaitedTooLongAndCountsIt) {
  Backlog backlog;
  const Clock::time_point start;
  backlog.push({{}, 1, false, start});
  backlog.push({{}, 2, false, start + Backlog::kMaxAge});
  backlog.push({{}, 3, false, start + 2 * Backlog::kMaxAge});
  backlog.close(std::make_exception_ptr(std::runtime_error("closed")));
  const Backlog::Entry entry = backlog.pop(start, {}).value();
  EXPECT_EQ(entry.unit.timestamp, 3);
  EXPECT_EQ(entry.dropped_before, 2);
  EXPECT_THROW(backlog.pop(start, {}), std::runtime_error);
}

TEST(Backlog, IsBoundedUnderAFlood) {
  Backlog backlog;
  for (std::size_t i = 0; i <= Backlog::kMaxPictures; ++i) {
    backlog.push({});
  }
  EXPECT_EQ(backlog.pop({}, {}).value().dropped_before, Backlog::kMaxPictures);
  EXPECT_FALSE(backlog.pop({}, {}));
}

}  // namespace
}  // namespace skysift::rtsp
