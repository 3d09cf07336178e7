#include "pipeline/media/gap_judge.h"

#include <gmock/gmock.h>

#include <bit>
#include <bitset>
#include <random>
#include <string>
#include <utility>

#include "pipeline/media/h264_gaps.h"
#include "pipeline/media/hevc_gaps.h"

namespace skysift::gaps {
namespace {

using Verdict = GapJudge::Verdict;
using enum GapJudge::Use;

constexpr Verdict kWhole{};
constexpr Verdict kStart{.starts_anew = true};
constexpr Verdict kBeforeStart{kLeftOut};
constexpr Verdict kUnfinishedStart{.use = kHidden, .starts_anew = true};
constexpr Verdict kUnfinished{kHidden};
constexpr Verdict kLoss{kLeftOut, GapJudge::Damage::kUntilNextStart};

/// Units are written as texts of ones and zeros.
std::string fixed(unsigned value, int bits) {
  return std::bitset<32>(value).to_string().substr(32 - bits);
}

std::string golomb(unsigned value) {
  return fixed(value + 1, 2 * static_cast<int>(std::bit_width(value + 1)) - 1);
}

std::string unit_of(int header, const std::string& body) {
  std::string bits = fixed(1, 24) + fixed(header, 8) + body + "1";
  bits.resize((bits.size() + 7) / 8 * 8, '0');
  return bits;
}

/// Baseline profile, with frame numbers of four bits and up to four references.
std::string parameter_sets(bool allows_gaps) {
  const std::string sequence =
      fixed(66, 8) + fixed(0xC01E, 16) + golomb(0) + golomb(0) + golomb(2) + golomb(4);
  return unit_of(0x67, sequence + (allows_gaps ? "1" : "0") + golomb(9) + golomb(9) + "1100") +
         unit_of(0x68, golomb(0) + golomb(0) + "00111000111100");
}

// Ways to mark the frames to keep. The second has the commands 1, with an argument, and 5.
constexpr const char* kOldestGoes = "0";
constexpr const char* kNumbersRestart = "1010011001101";

/// `back` says how many numbers before its own each frame lies that the slice names. Without `marking` of
/// the frames to keep, it is no reference.
std::string p_slice(int number, int list_length, const std::vector<int>& back = {},
                    const std::string& marking = kOldestGoes) {
  std::string body =
      golomb(0) + golomb(0) + golomb(0) + fixed(number, 4) + "1" + golomb(list_length - 1) + "1";
  int last = 0;
  for (const int distance : back) {
    body += golomb(0) + golomb(distance - std::exchange(last, distance) - 1);
  }
  return unit_of(marking.empty() ? 0x01 : 0x61, body + golomb(3) + marking);
}

std::string i_slice(int number) {
  return unit_of(0x61, golomb(0) + golomb(2) + golomb(0) + fixed(number, 4) + kOldestGoes);
}

std::string idr_slice() {
  return unit_of(0x65, golomb(0) + golomb(2) + golomb(0) + fixed(0, 4) + golomb(0) + "00");
}

/// For up to six frames.
std::string recovery_point(int frames) {
  std::string message = golomb(frames) + "10001";
  message.resize(16, '0');
  return unit_of(0x06, fixed(6, 8) + fixed(2, 8) + message);
}

std::vector<std::uint8_t> bytes_from(const std::string& bits) {
  std::vector<std::uint8_t> bytes;
  for (std::size_t at = 0; at < bits.size(); at += 8) {
    bytes.push_back(std::bitset<8>(bits, at, 8).to_ulong());
  }
  return bytes;
}

/// No packet is flagged as a key frame.
std::vector<Verdict> verdicts_on(bool allows_gaps, const std::vector<std::string>& packets) {
  h264::NumberedFrames judge;
  judge.judge(read_packet_head(bytes_from(parameter_sets(allows_gaps)), false), false);
  std::vector<Verdict> verdicts;
  verdicts.reserve(packets.size());
  for (const std::string& packet : packets) {
    verdicts.push_back(
        judge.judge(read_packet_head(bytes_from(packet), /*is_hevc=*/false), /*is_key=*/false));
  }
  return verdicts;
}

/// The verdict on the last of the packets, which follow a whole frame with the number `first`.
Verdict verdict_on(bool allows_gaps, int first, std::vector<std::string> packets) {
  packets.insert(packets.begin(), {i_slice(first - 1), p_slice(first, 1)});
  return verdicts_on(allows_gaps, packets).back();
}

TEST(H264Gaps, AGapIsHarmlessOnlyIfAllowedAndNoListHasAMissingFrame) {
  EXPECT_EQ(verdict_on(true, 3, {p_slice(4, 1)}), kWhole);
  EXPECT_EQ(verdict_on(true, 3, {p_slice(5, 1, {2})}), kWhole);
  EXPECT_EQ(verdict_on(true, 14, {p_slice(2, 1, {4})}), kWhole);
  EXPECT_EQ(verdict_on(false, 3, {p_slice(5, 1, {2})}), kLoss);
  EXPECT_EQ(verdict_on(true, 3, {p_slice(5, 1)}), kLoss);
  EXPECT_EQ(verdict_on(true, 3, {p_slice(6, 1, {2})}), kLoss);
  EXPECT_EQ(verdict_on(true, 3, {p_slice(5, 2, {2})}), kLoss);
  EXPECT_EQ(verdict_on(true, 3, {p_slice(5, 1, {2}) + p_slice(5, 1)}), kLoss);
}

TEST(H264Gaps, LaterPicturesMustNotNeedTheMissingFrameEither) {
  EXPECT_EQ(verdict_on(true, 3, {p_slice(5, 1, {2}), p_slice(6, 1)}), kWhole);
  EXPECT_EQ(verdict_on(true, 3, {p_slice(5, 1, {2}), p_slice(6, 2)}), kLoss);

  std::vector<std::string> once_around{p_slice(5, 1, {2})};
  for (int number = 6; number <= 16 + 5; ++number) {
    once_around.push_back(p_slice(number % 16, 1));
  }
  EXPECT_EQ(verdict_on(true, 3, once_around), kWhole);
}

TEST(H264Gaps, APictureThatIsNoReferenceDoesNotUseUpItsNumber) {
  const std::string spare = p_slice(4, 1, {}, /*marking=*/"");
  EXPECT_EQ(verdict_on(false, 3, {spare, p_slice(4, 1)}), kWhole);
  EXPECT_EQ(verdict_on(false, 3, {spare, p_slice(5, 1)}), kLoss);
  EXPECT_EQ(verdict_on(false, 3, {spare, p_slice(3, 1)}), kLoss);
}

TEST(H264Gaps, ADamagedParameterSetReplacesNone) {
  EXPECT_EQ(verdict_on(false, 3, {unit_of(0x67, "") + unit_of(0x68, "") + p_slice(5, 1)}), kLoss);
}

TEST(H264Gaps, TellsNumbersThatRestartFromALostIdrPicture) {
  EXPECT_EQ(verdict_on(false, 6, {p_slice(7, 1, {}, kNumbersRestart), p_slice(1, 1)}), kWhole);
  EXPECT_EQ(verdict_on(false, 6, {p_slice(7, 1, {}, kNumbersRestart), p_slice(8, 1)}), kLoss);
  EXPECT_EQ(verdict_on(false, 6, {p_slice(7, 1), p_slice(1, 1)}), kLoss);
}

TEST(H264Gaps, ALossEndsOnlyAtAKeyFrame) {
  EXPECT_THAT(verdicts_on(false, {idr_slice(), p_slice(2, 1), p_slice(3, 1), i_slice(4), i_slice(5),
                                  idr_slice(), p_slice(1, 1)}),
              testing::ElementsAre(kWhole, kLoss, kBeforeStart, kBeforeStart, kBeforeStart, kWhole, kWhole));
}

TEST(H264Gaps, AStreamWithoutKeyFramesStartsAtItsSecondIntraPicture) {
  EXPECT_THAT(
      verdicts_on(false, {p_slice(1, 1), i_slice(2), i_slice(3) + p_slice(3, 1), i_slice(4), p_slice(5, 1)}),
      testing::ElementsAre(kBeforeStart, kBeforeStart, kBeforeStart, kStart, kWhole));
}

TEST(H264Gaps, AGradualRefreshIsHiddenUntilItIsDone) {
  EXPECT_THAT(verdicts_on(false, {p_slice(13, 1), recovery_point(2) + p_slice(14, 1), p_slice(15, 1),
                                  p_slice(0, 1, {}, /*marking=*/""), p_slice(0, 1), p_slice(1, 1)}),
              testing::ElementsAre(kBeforeStart, kUnfinishedStart, kUnfinished, kUnfinished, kWhole, kWhole));
}

std::string hevc_unit_of(int type, const std::string& body) {
  return unit_of(type << 1, fixed(1, 8) + body);
}

/// With eight bits for the order of display, and no sets of references. Then an IDR picture.
std::string hevc_start(const std::string& long_term_choices = "0") {
  const std::string size = golomb(0) + golomb(1) + golomb(64) + golomb(64) + "0" + golomb(0) + golomb(0);
  const std::string tools = "0" + std::string(3 + 6, '1') + "0000";
  return hevc_unit_of(33, fixed(1, 8) + std::string(96, '1') + size + golomb(4) + tools + golomb(0) +
                              long_term_choices) +
         hevc_unit_of(34, golomb(0) + golomb(0) + "00000") + hevc_unit_of(20, "10" + golomb(0));
}

/// `listed` holds earlier pictures, the nearest first.
std::string hevc_picture(int order, const std::vector<hevc::Reference>& listed,
                         const std::string& long_term_list = "") {
  std::string body = "1" + golomb(0) + golomb(1) + fixed(order, 8) + "0" + golomb(listed.size()) + golomb(0);
  int last = 0;
  for (const auto& [distance, is_used] : listed) {
    body += golomb(std::exchange(last, distance) - distance - 1) + (is_used ? "1" : "0");
  }
  return hevc_unit_of(1, body + long_term_list);
}

class HevcGaps : public testing::Test {
 protected:
  Verdict verdict(const std::string& packet) {
    return judge.judge(read_packet_head(bytes_from(packet), /*is_hevc=*/true), /*is_key=*/false);
  }

  hevc::ListedPictures judge;
};

TEST_F(HevcGaps, APictureThatIsListedIsMissedOnlyOnceItIsUsed) {
  EXPECT_EQ(verdict(hevc_start()), kWhole);
  EXPECT_EQ(verdict(hevc_picture(1, {{-1, true}})), kWhole);
  EXPECT_EQ(verdict(hevc_picture(3, {{-1, false}, {-2, true}})), kWhole);
  EXPECT_EQ(verdict(hevc_picture(4, {{-1, true}, {-2, false}})), kWhole);
  EXPECT_EQ(verdict(hevc_picture(5, {{-1, true}, {-3, true}})), kLoss);
  EXPECT_EQ(verdict(hevc_picture(6, {{-2, true}})), kBeforeStart);
  EXPECT_EQ(verdict(hevc_start()), kWhole);
  EXPECT_EQ(verdict(hevc_picture(2, {{-1, true}})), kLoss);
}

TEST_F(HevcGaps, APictureThatDecodersPassOverIsMissing) {
  constexpr int kStartCodeBits = 24;
  // They make it forbidden, of a reserved type, of another layer, and of no temporal layer.
  for (const std::vector<int>& flips : {std::vector{0}, {3, 4}, {12}, {15}}) {
    std::string picture = hevc_picture(1, {{-1, true}});
    for (const int bit : flips) {
      picture[kStartCodeBits + bit] ^= 1;
    }
    EXPECT_EQ(verdict(hevc_start()), kWhole);
    EXPECT_EQ(verdict(picture), kWhole);
    EXPECT_EQ(verdict(hevc_picture(2, {{-2, true}})), kWhole) << flips[0];

    EXPECT_EQ(verdict(hevc_start()), kWhole);
    EXPECT_EQ(verdict(picture), kWhole);
    EXPECT_EQ(verdict(hevc_picture(2, {{-1, true}})), kLoss) << flips[0];
  }
}

TEST_F(HevcGaps, ADamagedParameterSetReplacesNone) {
  EXPECT_EQ(verdict(hevc_start()), kWhole);
  EXPECT_EQ(verdict(hevc_unit_of(33, "") + hevc_picture(2, {{-1, true}})), kLoss);
}

TEST_F(HevcGaps, FollowsLongTermReferences) {
  // The sequence offers the pictures 9 and 0. An entry ends with the high bits of its order, or with a zero.
  const std::string start = hevc_start("1" + golomb(2) + fixed(9, 8) + "1" + fixed(0, 8) + "1");
  const std::string offered_0 = "1" + ("1" + golomb(3));
  const auto used = [](int order) { return fixed(order, 8) + "1" + "0"; };
  EXPECT_EQ(verdict(start), kWhole);
  EXPECT_EQ(verdict(hevc_picture(1, {}, golomb(1) + golomb(0) + offered_0)), kWhole);
  EXPECT_EQ(verdict(hevc_picture(3, {}, golomb(1) + golomb(1) + offered_0 + used(1))), kWhole);
  EXPECT_EQ(verdict(hevc_picture(4, {}, golomb(1) + golomb(1) + offered_0 + used(2))), kLoss);
  EXPECT_EQ(verdict(start), kWhole);
  EXPECT_EQ(verdict(hevc_picture(1, {}, golomb(1) + golomb(0) + "00")), kLoss);
}

TEST_F(HevcGaps, SurvivesFlippedBits) {
  std::mt19937 random(1);
  int losses = 0;
  for (int round = 0; round < 5000; ++round) {
    for (const std::string& bits : {hevc_start(), hevc_picture(2, {{-1, false}, {-2, true}})}) {
      std::vector<std::uint8_t> packet = bytes_from(bits);
      packet[random() % packet.size()] ^= random() % 256;
      losses += judge.judge(read_packet_head(packet, /*is_hevc=*/true), false) == kLoss ? 1 : 0;
    }
  }
  EXPECT_GT(losses, 10);
}

TEST(H264Gaps, SurvivesFlippedBits) {
  std::mt19937 random(1);
  h264::NumberedFrames judge;
  int losses = 0;
  for (int round = 0; round < 20'000; ++round) {
    const std::string picture = round % 4 == 0 ? i_slice(0) : p_slice(2 * round % 16, 1, {2});
    std::vector<std::uint8_t> packet = bytes_from(parameter_sets(true) + picture);
    packet[random() % packet.size()] ^= random() % 256;
    losses += judge.judge(read_packet_head(packet, /*is_hevc=*/false), round % 4 == 0) == kLoss ? 1 : 0;
  }
  EXPECT_GT(losses, 100);
}

}  // namespace
}  // namespace skysift::gaps
