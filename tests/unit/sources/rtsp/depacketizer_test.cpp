#include "pipeline/sources/rtsp/depacketizer.h"

#include <gmock/gmock.h>

#include <random>

namespace skysift::rtsp {
namespace {

using Data = std::vector<std::uint8_t>;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr bool kMarker = true;

Data annex_b(const std::vector<Data>& units) {
  Data bytes;
  for (const Data& unit : units) {
    bytes.insert(bytes.end(), {0, 0, 0, 1});
    bytes.insert(bytes.end(), unit.begin(), unit.end());
  }
  return bytes;
}

struct Rig {
  explicit Rig(bool is_hevc = false)
      : depacketizer(is_hevc, [this](AccessUnit unit) {
          pictures.push_back(std::move(unit.bytes));
          losses.push_back(unit.follows_loss);
        }) {}

  void push(std::uint32_t timestamp, const Data& payload, bool marker = false, bool follows_gap = false) {
    depacketizer.push({96, marker, 0, timestamp, 0, payload}, follows_gap, {});
  }

  std::vector<Data> pictures;
  std::vector<bool> losses;
  Depacketizer depacketizer;
};

// In these H.264 slices, 0x88 begins a picture and 0x08 continues one.

TEST(Depacketizer, JoinsH264AtTheMarker) {
  Rig rig;
  rig.push(1, {0x78, 0, 2, 0x67, 7, 0, 2, 0x68, 8});
  rig.push(1, {0x7C, 0x85, 0x88, 1});
  rig.push(1, {0x7C, 0x05, 2});
  rig.push(1, {0x7C, 0x45, 3});
  EXPECT_THAT(rig.pictures, IsEmpty());
  rig.push(1, {0x65, 0x08, 4}, kMarker);
  EXPECT_THAT(rig.pictures,
              ElementsAre(annex_b({{0x67, 7}, {0x68, 8}, {0x65, 0x88, 1, 2, 3}, {0x65, 0x08, 4}})));
  EXPECT_THAT(rig.losses, ElementsAre(false));
}

TEST(Depacketizer, JoinsHevcAtTheMarker) {
  Rig rig(/*is_hevc=*/true);
  rig.push(1, {0x60, 1, 0, 3, 0x40, 1, 7, 0, 3, 0x42, 1, 8});
  rig.push(1, {0x62, 1, 0x93, 0x88, 1});
  rig.push(1, {0x62, 1, 0x53, 2}, kMarker);
  EXPECT_THAT(rig.pictures, ElementsAre(annex_b({{0x40, 1, 7}, {0x42, 1, 8}, {0x26, 1, 0x88, 1, 2}})));
}

TEST(Depacketizer, EndsAPictureWithoutAMarkerAtTheNext) {
  Rig rig;
  rig.push(1, {0x41, 0x88, 1});
  rig.push(2, {0x41, 0x88, 2});
  EXPECT_THAT(rig.pictures, ElementsAre(annex_b({{0x41, 0x88, 1}})));
}

TEST(Depacketizer, KeepsMarkedParameterSetsForTheirPicture) {
  Rig rig;
  rig.push(1, {0x67, 7}, kMarker);
  rig.push(2, {0x65, 0x88}, kMarker);
  EXPECT_THAT(rig.pictures, ElementsAre(annex_b({{0x67, 7}, {0x65, 0x88}})));
}

TEST(Depacketizer, LearnsToIgnoreAMarkerOnEverySlice) {
  Rig rig;
  for (std::uint32_t timestamp = 1; timestamp <= 3; ++timestamp) {
    rig.push(timestamp, {0x41, 0x88}, kMarker);
    rig.push(timestamp, {0x41, 0x08}, kMarker);
  }
  EXPECT_THAT(rig.pictures, ElementsAre(testing::_, annex_b({{0x41, 0x88}, {0x41, 0x08}})));
  EXPECT_THAT(rig.losses, ElementsAre(false, true));
}

TEST(Depacketizer, LeavesOutAMalformedPicture) {
  const std::vector<std::vector<Data>> cases{
      {{0x7C, 0x45, 1}},                      // A last fragment alone.
      {{0x7C, 0x85, 0x88}},                   // A first fragment alone.
      {{0x7C}},                               // No fragment header.
      {{0x65, 0x08}},                         // No first slice.
      {{0x65, 0x88}, {0x78, 0, 9, 0x65, 8}},  // An aggregate that is cut short.
      {{0x65, 0x88}, {0x7D, 0x85, 0, 0, 8}},  // The interleaved mode.
  };
  for (const std::vector<Data>& payloads : cases) {
    Rig rig;
    for (const Data& payload : payloads) {
      rig.push(1, payload);
    }
    rig.push(2, {0x41, 0x88, 2}, kMarker);
    EXPECT_THAT(rig.pictures, ElementsAre(annex_b({{0x41, 0x88, 2}})));
    EXPECT_THAT(rig.losses, ElementsAre(true));
  }
}

TEST(Depacketizer, LeavesOutAPicturePastTheLimit) {
  Rig rig;
  Data middle(60'000, 5);
  middle[0] = 0x7C;
  rig.push(1, {0x7C, 0x85, 0x88});
  for (std::size_t bytes = 0; bytes < Depacketizer::kMaxPictureBytes + 2 * middle.size();
       bytes += middle.size()) {
    rig.push(1, middle);
  }
  rig.push(1, {0x7C, 0x45, 1}, kMarker);
  EXPECT_THAT(rig.pictures, IsEmpty());
}

/// The payloads of a random picture, and its slices.
std::pair<std::vector<Data>, std::vector<Data>> fragmented_picture(std::mt19937& random) {
  std::vector<Data> payloads;
  std::vector<Data> slices(1 + random() % 3, {0x41});
  for (Data& slice : slices) {
    const std::size_t first = payloads.size();
    for (unsigned fragments = 2 + random() % 3; fragments > 0; --fragments) {
      slice.push_back((first == 0 ? 0x80 : 0) | (1 + random() % 127));
      payloads.push_back({0x5C, 1, slice.back()});
    }
    payloads[first][1] |= 0x80;
    payloads.back()[1] |= 0x40;
  }
  return {payloads, slices};
}

TEST(DepacketizerFuzz, GivesExactlyThePicturesThatLostNothing) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Rig rig;
    std::vector<Data> whole;
    std::vector<bool> losses;
    bool follows_gap = false;
    bool last_was_whole = true;
    for (std::uint32_t timestamp = 1; timestamp < 100; ++timestamp) {
      const auto [payloads, slices] = fragmented_picture(random);
      bool is_whole = true;
      for (const Data& payload : payloads) {
        const bool is_lost = random() % 20 == 0;
        if (!is_lost) {
          rig.push(timestamp, payload, /*marker=*/&payload == &payloads.back(), follows_gap);
        }
        follows_gap = is_lost;
        is_whole = is_whole && !is_lost;
      }
      if (is_whole) {
        whole.push_back(annex_b(slices));
        losses.push_back(!last_was_whole);
      }
      last_was_whole = is_whole;
    }
    EXPECT_EQ(rig.pictures, whole);
    EXPECT_EQ(rig.losses, losses);
  }
}

TEST(DepacketizerFuzz, RecoversFromRandomPackets) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const bool is_hevc = seed % 2 == 1;
    Rig rig(is_hevc);
    RtpSequencer sequencer(
        [&](const RtpPacket& packet, bool gap) { rig.depacketizer.push(packet, gap, {}); });
    for (unsigned i = 0; i < 2000; ++i) {
      const auto first = static_cast<std::uint8_t>(random() % 8 == 0 ? random() : 0x80);
      const auto sequence = static_cast<std::uint16_t>(i + (random() % 8 == 0 ? random() % 9 : 0));
      Data bytes{first, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
      bytes[1] = random();
      bytes[2] = sequence >> 8;
      bytes[3] = sequence;
      bytes[7] = i / 4;
      for (unsigned size = random() % 24; size > 0; --size) {
        bytes.push_back(random() % 2 == 0 ? random()
                                          : random() % 4);  // Small ones make lengths and start codes.
      }
      if (const std::optional<RtpPacket> packet = parse_rtp(bytes)) {
        sequencer.push(*packet, {});
      }
    }
    const Data slice = is_hevc ? Data{0x26, 1, 0x88} : Data{0x65, 0x88};
    rig.push(1000, slice, kMarker, /*follows_gap=*/true);
    rig.push(1001, slice, kMarker);
    ASSERT_GT(rig.pictures.size(), 10);
    EXPECT_EQ(rig.pictures.back(), annex_b({slice}));
  }
}

}  // namespace
}  // namespace skysift::rtsp
