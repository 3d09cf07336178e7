#include "pipeline/media/nal_units.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <random>

namespace skysift {
namespace {

using Bytes = std::vector<std::uint8_t>;
using enum PictureRole;
using testing::ElementsAre;

constexpr bool kH264 = false;
constexpr bool kHevc = true;

Bytes h264_unit(int type) {
  return {static_cast<std::uint8_t>(0x60 | type), 0xAA};
}

Bytes hevc_unit(int type) {
  return {static_cast<std::uint8_t>(type << 1), 0x01, 0xAA};
}

Bytes packet_of(const std::vector<Bytes>& units, const Bytes& start_code = {0, 0, 0, 1}) {
  Bytes packet;
  for (const Bytes& unit : units) {
    packet.insert(packet.end(), start_code.begin(), start_code.end());
    packet.insert(packet.end(), unit.begin(), unit.end());
  }
  return packet;
}

std::vector<Bytes> parameter_sets_of(const Bytes& packet, bool is_hevc) {
  const PacketHead head = read_packet_head(packet, is_hevc);
  std::vector<Bytes> sets;
  for (const auto set : head.parameter_sets) {
    sets.emplace_back(set.begin(), set.end());
  }
  return sets;
}

TEST(ReadPacketHead, GivesTheRoleOfAnH264Picture) {
  const Bytes delimiter = h264_unit(9);
  for (const auto& [type, role] :
       std::map<int, PictureRole>{{1, kOther}, {2, kOther}, {5, kRestart}, {6, kNone}}) {
    EXPECT_EQ(read_packet_head(packet_of({delimiter, h264_unit(type)}), kH264).role, role) << type;
  }
}

TEST(ReadPacketHead, GivesTheRoleOfAnHevcPicture) {
  const Bytes delimiter = hevc_unit(35);
  const std::map<int, PictureRole> roles{{0, kOther},    {1, kOther},      {5, kOther},      {6, kLeading},
                                         {7, kLeading},  {8, kStraddling}, {9, kStraddling}, {16, kRestart},
                                         {19, kRestart}, {20, kRestart},   {21, kOpenStart}, {39, kNone}};
  for (const auto& [type, role] : roles) {
    EXPECT_EQ(read_packet_head(packet_of({delimiter, hevc_unit(type)}), kHevc).role, role) << type;
  }
}

TEST(ReadPacketHead, GivesParameterSetsWithoutStartCodesOrPadding) {
  for (const Bytes& start_code : {Bytes{0, 0, 1}, Bytes{0, 0, 0, 1}, Bytes{0, 0, 0, 0, 0, 1}}) {
    const Bytes h264 = packet_of({h264_unit(7), h264_unit(6), h264_unit(8), h264_unit(5)}, start_code);
    EXPECT_THAT(parameter_sets_of(h264, kH264), ElementsAre(h264_unit(7), h264_unit(8)));
    const Bytes hevc = packet_of({hevc_unit(35), hevc_unit(32), hevc_unit(33), hevc_unit(34)}, start_code);
    EXPECT_THAT(parameter_sets_of(hevc, kHevc), ElementsAre(hevc_unit(32), hevc_unit(33), hevc_unit(34)));
  }
}

TEST(ReadPacketHead, StopsAtTheFirstSlice) {
  const Bytes packet = packet_of({h264_unit(1), h264_unit(7), h264_unit(5)});
  EXPECT_EQ(read_packet_head(packet, kH264).role, kOther);
  EXPECT_THAT(parameter_sets_of(packet, kH264), ElementsAre());
}

TEST(ReadPacketHead, APacketWithoutUnitsIsJunk) {
  for (const Bytes& packet : {Bytes{}, Bytes{0, 0, 1}, Bytes(40, 0), Bytes(40, 0x65)}) {
    EXPECT_EQ(read_packet_head(packet, kH264).role, kJunk);
    EXPECT_EQ(read_packet_head(packet, kHevc).role, kJunk);
  }
}

TEST(ReadPacketHead, StaysInsideRandomPackets) {
  const Bytes likely{0, 0, 0, 0, 1, 1, 0x40, 0x42, 0x67, 0x68, 0xFF};
  std::mt19937 random(1);
  int sets = 0;
  for (int round = 0; round < 5000; ++round) {
    Bytes packet(random() % 24);
    std::ranges::generate(packet, [&] { return likely[random() % likely.size()]; });
    const PacketHead head = read_packet_head(packet, round % 2 == 0);
    for (const auto set : head.parameter_sets) {
      ++sets;
      ASSERT_FALSE(set.empty());
      ASSERT_GE(set.data(), packet.data() + 3);
      ASSERT_LE(set.data() + set.size(), packet.data() + packet.size());
    }
  }
  EXPECT_GT(sets, 100);
}

}  // namespace
}  // namespace skysift
