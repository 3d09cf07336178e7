#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "pipeline/telemetry/klv_reader.h"
#include "pipeline/telemetry/srt_reader.h"
#include "tests/fuzz/telemetry_checks.h"
#include "tests/unit/telemetry/cue_samples.h"

namespace skysift::telemetry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Bytes = std::vector<std::uint8_t>;

CueText read(std::string_view text, CoordinateOrder order = CoordinateOrder::kByLayout) {
  return read_cue_text(text, order);
}

void expect_numbers(const Telemetry& values, const Numbers& expected, double tolerance) {
  Numbers found = numbers_of(values);
  EXPECT_EQ(found.size(), expected.size()) << testing::PrintToString(found);
  for (const auto& [name, number] : expected) {
    EXPECT_NEAR(found.contains(name) ? found[name] : NAN, number, tolerance) << name;
  }
}

TEST(CueText, ReadsEveryLayout) {
  for (CueSample sample : cue_samples()) {
    SCOPED_TRACE(sample.layout);
    if (sample.has_position) {
      sample.expected.insert({{"latitude", 11.3333}, {"longitude", 11.2222}});
    }
    const CueText cue = read(sample.text);
    EXPECT_TRUE(cue.is_telemetry);
    EXPECT_EQ(cue.problem, "");
    EXPECT_EQ(cue.values.date_time, sample.date_time);
    expect_numbers(cue.values, sample.expected, 1e-6);
  }
}

TEST(CueText, NoFixIsNoPosition) {
  for (const char* text : {"GPS(N/A,N/A,3) BAROMETER:4.5\n", "GPS (n/a, n/a, 3), H 4.5m\n",
                           "GPS (0.0000, 0.0000, 3), H 4.5m\n"}) {
    EXPECT_EQ(read(text).problem, "");
    expect_numbers(read(text).values, {{"satellites", 3}, {"relative_altitude", 4.5}}, 0);
  }
  expect_numbers(read("[latitude: 0.000] [longitude: 0.000] [rel_alt: 4.5 abs_alt: 80.0]\n").values,
                 {{"relative_altitude", 4.5}}, 0);
  expect_numbers(read("[latitude: 0.000] [longitude: 37.5]\n").values, {{"latitude", 0}, {"longitude", 37.5}},
                 0);
}

TEST(CueText, TakesNoBreakSpaces) {
  expect_numbers(read("SS\u00A0500, GPS\u00A0(2.5,\u00A01.5,\u00A014)\n").values,
                 {{"latitude", 1.5}, {"longitude", 2.5}, {"satellites", 14}, {"exposure_time", 0.002}}, 0);
}

TEST(CueText, TheOverrideIsOnlyForBarePairs) {
  using enum CoordinateOrder;
  EXPECT_EQ(read("GPS(1.5,2.5,14)\n", kLatitudeFirst).values.latitude, 1.5);
  EXPECT_EQ(read("GPS(1.5,2.5,0.0M)\n", kLongitudeFirst).values.latitude, 2.5);
  EXPECT_EQ(read("GPS(W: 1.5, S: 2.5, 3m)\n", kLatitudeFirst).values.latitude, -2.5);
  EXPECT_EQ(read("GPS(W: 1.5, S: 2.5, 3m)\n", kLatitudeFirst).values.longitude, -1.5);
  EXPECT_EQ(read("[latitude: 1.5] [longitude: 2.5]\n", kLongitudeFirst).values.latitude, 1.5);
}

TEST(CueText, DoesNotGuessTheOrderOfAnUnknownLayout) {
  for (const char* text : {"GPS(1.5,2.5)\n", "GPS(1.5,2.5,42.5)\n"}) {
    EXPECT_FALSE(read(text).values.latitude);
    EXPECT_NE(read(text).problem.find("--coordinates"), std::string_view::npos);
    EXPECT_EQ(read(text, CoordinateOrder::kLatitudeFirst).values.latitude, 1.5);
  }
  EXPECT_EQ(read("GPS(1.5,102.5)\n").values.latitude, 1.5);
  EXPECT_EQ(read("GPS(-102.5,1.5)\n").values.latitude, 1.5);
  EXPECT_EQ(read("GPS(0,0)\n").problem, "");
}

TEST(CueText, NamesPositionsThatItCannotUse) {
  for (const char* text :
       {"GPS(11.5,111.5,14) Hb:1\n", "GPS(11,5,12,5,14) Hb:1\n", "[latitude: 11,5] [longitude: 12,5]\n",
        "[latitude: 11.5] [longitude: 200.5]\n", "[latitude: 1#.5] [longitude: 12.5]\n"}) {
    EXPECT_NE(read(text).problem, "") << text;
    EXPECT_FALSE(read(text).values.latitude) << text;
  }
}

TEST(CueText, ACutCueGivesNoWrongPosition) {
  for (const CueSample& sample : cue_samples()) {
    const Telemetry whole = read(sample.text).values;
    for (std::size_t size = 0; size < sample.text.size(); ++size) {
      SCOPED_TRACE(sample.text.substr(0, size));
      const CueText cut = read(std::string_view(sample.text).substr(0, size));
      EXPECT_EQ(cut.problem, "");
      EXPECT_TRUE(!cut.values.longitude || cut.values.longitude == whole.longitude);
      EXPECT_TRUE(!cut.values.relative_altitude || std::abs(*cut.values.relative_altitude - 42.5) < 1);
      EXPECT_TRUE(!cut.values.iso || cut.values.iso == 200);
    }
  }
}

struct SrtResult {
  std::vector<double> starts;
  std::string damage;
};

SrtResult read_srt(const std::string& text) {
  SrtResult result;
  std::istringstream file(text);
  SrtReader reader(file, CoordinateOrder::kByLayout,
                   [&](const std::string& cause) { result.damage += cause; });
  while (const std::optional<Record> record = reader.next()) {
    result.starts.push_back(record->start);
  }
  return result;
}

std::string cues_at(const std::vector<int>& seconds) {
  std::string text;
  for (const int second : seconds) {
    text += "1\n0:0:" + std::to_string(second) + ",000 --> 0:0:" + std::to_string(second + 1) +
            ",000\nGPS(1.5,2.5,14)\n\n";
  }
  return text;
}

TEST(SrtReader, ACueBeginsOnlyAtItsTimeLine) {
  std::istringstream file("1\r01:02:03,5 --> 01:02:04.250\r[latitude: 1.5]\r\r0\r[longitude: 2.5]\r\r");
  SrtReader reader(file, CoordinateOrder::kByLayout, [](const std::string& cause) { FAIL() << cause; });
  const Record record = reader.next().value();
  EXPECT_EQ(record.start, 3723.5);
  EXPECT_EQ(record.end, 3724.25);
  EXPECT_EQ(record.values.longitude, 2.5);
  EXPECT_FALSE(reader.next());
}

TEST(SrtReader, DatesStandInForMissingTimeLines) {
  const std::string position = "\n[latitude : 5.5] [longtitude : 6.5]\n\n";
  const SrtResult result =
      read_srt("1\n2017.08.05 23:59:59,500,000" + position + "2\n2017.08.06 00:00:01,000,000" + position);
  EXPECT_THAT(result.starts, ElementsAre(0, 1.5));
  EXPECT_EQ(result.damage, "");
}

TEST(SrtReader, LeavesOutCuesThatAreOutOfOrder) {
  EXPECT_THAT(read_srt(cues_at({0, 1, 50, 3, 4})).starts, ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(read_srt(cues_at({1, 2, 3, 0, 5})).starts, ElementsAre(1, 2, 3, 5));
  const SrtResult joined = read_srt(cues_at({0, 1, 2, 0, 1, 2, 3, 4}));
  EXPECT_THAT(joined.starts, ElementsAre(0, 1, 2));
  EXPECT_EQ(joined.damage, "line 14: the times run backwards");
}

TEST(SrtReader, GoesOnAfterDamage) {
  for (const std::string& junk : {std::string(100'000, 'x'), std::string(100, '\0')}) {
    const SrtResult result = read_srt(cues_at({0, 1}) + junk + "\n" + cues_at({2}));
    EXPECT_THAT(result.starts, ElementsAre(0, 2));
    EXPECT_THAT(result.damage, HasSubstr("line "));
  }
}

Bytes from_hex(std::string_view hex) {
  Bytes bytes;
  for (std::size_t at = 0; at < hex.size(); at += hex[at + 2] == ' ' ? 3 : 2) {
    bytes.push_back(std::stoi(std::string(hex.substr(at, 2)), nullptr, 16));
  }
  return bytes;
}

/// Adds the key, the length and the checksum.
Bytes packet_of(const std::string& items) {
  Bytes packet = from_hex("060e2b34020b01010e01030101000000 00 " + items + " 0102 ");
  packet[16] = packet.size() - 17 + 2;
  unsigned sum = 0;
  for (std::size_t i = 0; i < packet.size(); ++i) {
    sum += packet[i] * (i % 2 == 0 ? 256 : 1);
  }
  packet.push_back(sum >> 8);
  packet.push_back(sum);
  return packet;
}

constexpr const char* kPosition = "0d0440000000 0e04c0000000 0f020000";

TEST(KlvReader, ReadsARealPacket) {
  const auto path = std::filesystem::canonical("/proc/self/exe").parent_path() /
                    "../../../shared/data/telemetry/DynamicOnlyMISMMSPacketData.bin";
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    GTEST_SKIP() << "there is no " << path;
  }
  const Bytes packet(std::istreambuf_iterator<char>(file), {});
  const Telemetry values = KlvReader().read(packet, 0).at(0).values;
  EXPECT_NEAR(values.latitude.value(), 60.176823, 1e-6);
  EXPECT_NEAR(values.longitude.value(), 128.426759, 1e-6);
  EXPECT_NEAR(values.altitude.value(), 14190.72, 0.01);
  EXPECT_NEAR(values.aircraft_yaw.value(), 159.974, 0.001);
  EXPECT_NEAR(values.aircraft_pitch.value(), -0.4315, 0.001);
  EXPECT_NEAR(values.center_latitude.value(), -10.542389, 1e-6);
  EXPECT_EQ(values.date_time, "2009-01-12T22:08:22.000000Z");
}

TEST(KlvReader, TurnsTheSensorWithTheAircraft) {
  // It flies east with its right wing 25 degrees down. The sensor looks right, 45 degrees below the wing.
  const Bytes packet = packet_of("05024000 07024000 120440000000 1304e0000000 10028000 11025fd7");
  expect_numbers(KlvReader().read(packet, 0).at(0).values,
                 {{"aircraft_yaw", 90},
                  {"aircraft_roll", 25},
                  {"gimbal_yaw", -180},
                  {"gimbal_pitch", -70},
                  {"gimbal_roll", 0},
                  {"horizontal_fov", 90},
                  {"vertical_fov", 67.39},
                  {"focal_length_35mm", 18}},
                 0.01);

  const Telemetry nadir = KlvReader().read(packet_of("05024000 120420000000 1304c0000000"), 0).at(0).values;
  expect_numbers(
      nadir, {{"aircraft_yaw", 90}, {"gimbal_yaw", 135}, {"gimbal_pitch", -90}, {"gimbal_roll", 0}}, 0.01);
}

TEST(KlvReader, KeepsValuesUntilTheyAreWithdrawnOrOld) {
  KlvReader reader;
  const auto latitude_after = [&](const std::string& items, double time) {
    return reader.read(packet_of(items), time).at(0).values.latitude;
  };
  EXPECT_NEAR(latitude_after(kPosition, 0).value(), 45, 1e-6);
  EXPECT_TRUE(latitude_after("810101ff", 29));  // An unknown tag of two bytes.
  EXPECT_FALSE(latitude_after("810101ff", 31));
  for (const char* withdrawal : {"0d0480000000", "0e00"}) {
    EXPECT_TRUE(latitude_after(kPosition, 40));
    EXPECT_FALSE(latitude_after(withdrawal, 41));
  }
}

TEST(KlvReader, FindsTheWholePacketsHoweverTheBytesAreCut) {
  const Bytes whole = packet_of(kPosition);
  Bytes wrong = whole;
  wrong[20] ^= 1;
  Bytes stream{1, 2, 6, 14};
  for (const Bytes& part : {whole, Bytes(whole.begin(), whole.begin() + 22), whole, wrong, Bytes{6}, whole}) {
    stream.insert(stream.end(), part.begin(), part.end());
  }
  for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
    KlvReader reader;
    std::size_t records = 0;
    for (std::size_t at = 0; at < stream.size(); at += piece) {
      records += reader.read(std::span(stream).subspan(at, std::min(piece, stream.size() - at)), 0).size();
    }
    EXPECT_EQ(records, 3) << piece;
    EXPECT_EQ(reader.damaged_packets(), 2) << piece;
  }
}

TEST(TelemetryParsers, SurviveMutatedInput) {
  std::vector<Bytes> seeds{
      packet_of(std::string(kPosition) + " 05024000 120440000000 1304e0000000 020800046050584e0180"),
      from_hex("4d4d002a00000008 0001 882500040000000100 00001a 00000000 0002 0001000200000002 4e000000 "
               "0002000500000001 00000038 00000000 0000000b00000001 ")};
  seeds.insert(seeds.end(), 4, seeds[0]);
  seeds.insert(seeds.end(), 4, seeds[1]);
  for (const CueSample& sample : cue_samples()) {
    const std::string text =
        cues_at({0}) + "2\n0:0:1,000 --> 0:0:2,000\n" + sample.text + "\n" + cues_at({2});
    seeds.emplace_back(text.begin(), text.end());
  }
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    Bytes input = seeds[random() % seeds.size()];
    for (unsigned changes = random() % 6; changes > 0; --changes) {
      const Bytes& donor = seeds[random() % seeds.size()];
      const auto place = input.begin() + random() % input.size();
      const auto part = donor.begin() + random() % (donor.size() - 8);
      switch (random() % 3) {
        case 0:
          *place = random();
          break;
        case 1:
          input.insert(place, part, part + random() % 8);
          break;
        default:
          input.erase(place);
      }
    }
    ASSERT_EQ(first_broken_promise(input), "") << "round " << round;
  }
}

}  // namespace
}  // namespace skysift::telemetry
