#include "pipeline/media/gap_judge.h"

#include <gmock/gmock.h>

#include <bit>
#include <bitset>
#include <random>
#include <string>
#include <utility>

#include "pipeline/core/host_device.h"
#include "pipeline/media/h264_gaps.h"
#include "pipeline/media/hevc_gaps.h"
#include "pipeline/media/libav.h"
#include "pipeline/media/packet_screen.h"
#include "pipeline/sources/video/decoder_choice.h"
#include "tests/unit/sources/stand_in_hardware.h"

namespace skysift::gaps {
namespace {

using enum GapJudge::Verdict;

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

/// `back` says how many numbers before its own each frame lies that the slice names.
std::string p_slice(int number, int list_length, const std::vector<int>& back = {},
                    bool is_reference = true) {
  std::string body =
      golomb(0) + golomb(0) + golomb(0) + fixed(number, 4) + "1" + golomb(list_length - 1) + "1";
  int last = 0;
  for (const int distance : back) {
    body += golomb(0) + golomb(distance - std::exchange(last, distance) - 1);
  }
  return unit_of(is_reference ? 0x61 : 0x01, body + golomb(3));
}

std::vector<std::uint8_t> bytes_from(const std::string& bits) {
  std::vector<std::uint8_t> bytes;
  for (std::size_t at = 0; at < bits.size(); at += 8) {
    bytes.push_back(std::bitset<8>(bits, at, 8).to_ulong());
  }
  return bytes;
}

/// The verdict on the last of the packets.
GapJudge::Verdict verdict_on(bool allows_gaps, const std::vector<std::string>& packets) {
  h264::NumberedFrames judge;
  GapJudge::Verdict verdict =
      judge.judge(read_packet_head(bytes_from(parameter_sets(allows_gaps)), false), false);
  for (const std::string& packet : packets) {
    verdict = judge.judge(read_packet_head(bytes_from(packet), /*is_hevc=*/false), /*is_key=*/false);
  }
  return verdict;
}

TEST(H264Gaps, AGapIsHarmlessOnlyIfAllowedAndNoListHasAMissingFrame) {
  EXPECT_EQ(verdict_on(true, {p_slice(3, 1), p_slice(4, 1)}), kNone);
  EXPECT_EQ(verdict_on(true, {p_slice(3, 1), p_slice(5, 1, {2})}), kHarmlessGap);
  EXPECT_EQ(verdict_on(true, {p_slice(14, 1), p_slice(2, 1, {4})}), kHarmlessGap);
  EXPECT_EQ(verdict_on(false, {p_slice(3, 1), p_slice(5, 1, {2})}), kHarmfulGap);
  EXPECT_EQ(verdict_on(true, {p_slice(3, 1), p_slice(5, 1)}), kHarmfulGap);
  EXPECT_EQ(verdict_on(true, {p_slice(3, 1), p_slice(6, 1, {2})}), kHarmfulGap);
  EXPECT_EQ(verdict_on(true, {p_slice(3, 1), p_slice(5, 2, {2})}), kHarmfulGap);
  EXPECT_EQ(verdict_on(true, {p_slice(3, 1), p_slice(5, 1, {2}) + p_slice(5, 1)}), kHarmfulGap);
}

TEST(H264Gaps, LaterPicturesMustNotNeedTheMissingFrameEither) {
  EXPECT_EQ(verdict_on(true, {p_slice(3, 1), p_slice(5, 1, {2}), p_slice(6, 1)}), kNone);
  EXPECT_EQ(verdict_on(true, {p_slice(3, 1), p_slice(5, 1, {2}), p_slice(6, 2)}), kLacksEarlierFrame);

  std::vector<std::string> once_around{p_slice(3, 1), p_slice(5, 1, {2})};
  for (int number = 6; number <= 16 + 5; ++number) {
    once_around.push_back(p_slice(number % 16, 1));
  }
  EXPECT_EQ(verdict_on(true, once_around), kNone);
}

TEST(H264Gaps, APictureThatIsNoReferenceDoesNotUseUpItsNumber) {
  const std::string spare = p_slice(4, 1, {}, /*is_reference=*/false);
  EXPECT_EQ(verdict_on(false, {p_slice(3, 1), spare, p_slice(4, 1)}), kNone);
  EXPECT_EQ(verdict_on(false, {p_slice(3, 1), spare, p_slice(5, 1)}), kHarmfulGap);
}

TEST(H264Gaps, LeavesNumbersThatMayHaveStartedAfreshToTheDecoder) {
  EXPECT_EQ(verdict_on(false, {p_slice(7, 1), p_slice(1, 1)}), kNone);
  EXPECT_EQ(verdict_on(false, {p_slice(7, 1), p_slice(1, 1), p_slice(2, 2)}), kNone);
}

std::string hevc_unit_of(int type, const std::string& body) {
  return unit_of(type << 1, fixed(1, 8) + body);
}

/// With eight bits for the order of display, and no sets of references. Then an IDR picture.
std::string hevc_start() {
  const std::string size = golomb(0) + golomb(1) + golomb(64) + golomb(64) + "0" + golomb(0) + golomb(0);
  const std::string tools = "0" + std::string(3 + 6, '1') + "0000";
  return hevc_unit_of(33, fixed(1, 8) + std::string(96, '1') + size + golomb(4) + tools + golomb(0) + "0") +
         hevc_unit_of(34, golomb(0) + golomb(0) + "00000") + hevc_unit_of(20, "10" + golomb(0));
}

/// `listed` holds earlier pictures, the nearest first.
std::string hevc_picture(int order, const std::vector<hevc::Reference>& listed) {
  std::string body = "1" + golomb(0) + golomb(1) + fixed(order, 8) + "0" + golomb(listed.size()) + golomb(0);
  int last = 0;
  for (const auto& [distance, is_used] : listed) {
    body += golomb(std::exchange(last, distance) - distance - 1) + (is_used ? "1" : "0");
  }
  return hevc_unit_of(1, body);
}

TEST(HevcGaps, APictureThatIsListedIsMissedOnlyOnceItIsUsed) {
  hevc::ListedPictures judge;
  const auto verdict = [&](const std::string& packet) {
    return judge.judge(read_packet_head(bytes_from(packet), /*is_hevc=*/true), /*is_key=*/false);
  };
  EXPECT_EQ(verdict(hevc_start()), kNone);
  EXPECT_EQ(verdict(hevc_picture(1, {{-1, true}})), kNone);
  EXPECT_EQ(verdict(hevc_picture(3, {{-1, false}, {-2, true}})), kHarmlessGap);
  EXPECT_EQ(verdict(hevc_picture(4, {{-1, true}, {-2, false}})), kNone);
  EXPECT_EQ(verdict(hevc_picture(5, {{-1, true}, {-3, true}})), kHarmfulGap);
}

TEST(HevcGaps, SurvivesFlippedBits) {
  std::mt19937 random(1);
  hevc::ListedPictures judge;
  int harmless = 0;
  for (int round = 0; round < 5000; ++round) {
    for (const std::string& bits : {hevc_start(), hevc_picture(2, {{-1, false}, {-2, true}})}) {
      std::vector<std::uint8_t> packet = bytes_from(bits);
      packet[random() % packet.size()] ^= random() % 256;
      harmless += judge.judge(read_packet_head(packet, /*is_hevc=*/true), false) == kHarmlessGap ? 1 : 0;
    }
  }
  EXPECT_GT(harmless, 10);
}

TEST(H264Gaps, SurvivesFlippedBits) {
  std::mt19937 random(1);
  h264::NumberedFrames judge;
  int harmless = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::vector<std::uint8_t> packet = bytes_from(parameter_sets(true) + p_slice(2 * round % 16, 1, {2}));
    packet[random() % packet.size()] ^= random() % 256;
    harmless += judge.judge(read_packet_head(packet, /*is_hevc=*/false), false) == kHarmlessGap ? 1 : 0;
  }
  EXPECT_GT(harmless, 100);
}

TEST(H264Gaps, HardwareIsNotGivenAHarmlessGap) {
  const std::unique_ptr<Device> device = make_host_device();
  BufferPool pool(*device, 0);
  DecodeBudget budget({}, /*readers=*/1);
  StandInHardware hardware;
  const ReadContext context{{*device, pool, /*keep_color=*/false}, budget, &hardware};
  const av::Owned<AVCodecParameters> stream = av::own(avcodec_parameters_alloc());
  stream->codec_type = AVMEDIA_TYPE_VIDEO;
  stream->codec_id = AV_CODEC_ID_H264;
  DecoderChoice choice("clip", *stream, context, Pace::kFile, [] { return 1; });

  const av::Owned<AVPacket> packet = av::join({{bytes_from(parameter_sets(true))}}, *av::make_packet(0));
  std::unique_ptr<Decoder> decoder;
  const auto send = [&](Decoder& session) { session.send(*packet, [](const Decoded& /*decoded*/) {}); };
  EXPECT_TRUE(choice.attempt(decoder, send));
  packet->flags |= kFollowsHarmlessGap;
  EXPECT_FALSE(choice.attempt(decoder, send));
  EXPECT_TRUE(choice.attempt(decoder, send));
}

}  // namespace
}  // namespace skysift::gaps
