#include "pipeline/wire/encode.h"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include "pipeline/text/describe.h"
#include "pipeline/wire/format.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

using namespace std::literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

// These bytes follow the MessagePack specification, not the encoder. Tags are in octal, as a hexadecimal
// escape would run on into the letters after it: 020x is a map, 022x an array, 024x and 025x a string.
constexpr std::string_view kFrameHeader =
    "\212"
    "\247version\001"
    "\245event\245frame"
    "\245stage\244gray"
    "\246source\245a.mp4"
    "\245frame\002"
    "\244time\xcb\x3f\xf0\0\0\0\0\0\0"  // 1.0, and not the integer 1.
    "\250sequence\002"
    "\245width\xcd\x01\x40"
    "\246height\xcc\xf0"
    "\246arrays\221\203\244name\245image\245dtype\245uint8\245shape\221\003"sv;

TEST(Encode, FrameHasTheGoldenBytes) {
  const WireMessage encoded = encode_message(samples::message(2));
  EXPECT_EQ(encoded.topic, "gray/a.mp4/");
  EXPECT_EQ(encoded.header, kFrameHeader);
}

TEST(Encode, StillAlsoNamesItsFile) {
  Message still = samples::message(2);
  still.frame.file = "b.jpg";
  EXPECT_EQ(encode_message(still).header, "\213" + std::string(kFrameHeader.substr(1)) + "\244file\245b.jpg");
}

TEST(Encode, CameraIsMarkedAndGivesTheTimeOfArrival) {
  Message live = samples::live_message(2);
  live.frame.received = std::chrono::system_clock::time_point(1500ms);
  live.previous_frame = 0;
  const std::string header = encode_message(live).header;
  EXPECT_THAT(header, StartsWith("\215"));
  EXPECT_THAT(header, HasSubstr("\244live\xc3"));
  EXPECT_THAT(header, HasSubstr("\250received\xcb\x3f\xf8\0\0\0\0\0\0"s));
  EXPECT_THAT(header, HasSubstr("\256previous_frame\0"s));
  EXPECT_THAT(encode_end(samples::live_end(3)).at(0).header, HasSubstr("\244live\xc3"));
}

TEST(Encode, EndHasTheGoldenBytesForEachTopic) {
  const auto encoded = encode_end({"a.mp4", Status::kDamaged, 30, {{"gray", 30}, {"pairs", 29}}});
  ASSERT_EQ(encoded.size(), 2);
  EXPECT_EQ(encoded[0].topic, "gray/a.mp4/");
  EXPECT_EQ(encoded[1].topic, "pairs/a.mp4/");
  EXPECT_EQ(encoded[1].header,
            "\210"
            "\247version\001"
            "\245event\243end"
            "\245stage\245pairs"
            "\246source\245a.mp4"
            "\250sequence\x1d"
            "\246frames\x1e"
            "\246status\247damaged"
            "\246arrays\220");
}

TEST(Encode, RecordHasTheGoldenBytes) {
  EXPECT_EQ(samples::record_of(samples::message(2)),
            "\223\253gray/a.mp4/" + std::string(kFrameHeader) + "\xc4\3\2\2\2");
  EXPECT_THAT(samples::record_of(samples::message(2, 0)), EndsWith("\xc4\0"s));
  EXPECT_THAT(samples::record_of(samples::message(2, 0x10203)), HasSubstr("\xc6\0\1\2\3\2\2"s));
  EXPECT_THAT(samples::record_of(samples::end(2)), StartsWith("\222\253gray/a.mp4/\210"));
}

TEST(Encode, ArraysAreSharedAndNotCopied) {
  const Message message = samples::message(0);
  const WireMessage encoded = encode_message(message);
  EXPECT_EQ(encoded.storage, message.storage);
  EXPECT_EQ(RecordPieces(encoded).pieces().back().data(), message.arrays[0].bytes.data());
}

TEST(Encode, RecordRefusesAnArrayOf4GiB) {
  constexpr std::size_t kBytes = std::size_t{1} << 32;
  void* reserved = mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(reserved, MAP_FAILED);
  const WireMessage message{"a/b/", "", {{static_cast<std::byte*>(reserved), kBytes}}, nullptr};
  EXPECT_THAT(samples::error_of([&] { return RecordPieces(message); }), HasSubstr("under 4 GiB"));
  munmap(reserved, kBytes);
}

TEST(Encode, NamesBecomeValidUtf8) {
  const WireMessage encoded = encode_message(samples::message(0, 3, "caf\xe9.mp4"));
  EXPECT_EQ(encoded.topic, R"(gray/caf\xe9.mp4/)");
  EXPECT_THAT(encoded.header, HasSubstr("\253caf\\xe9.mp4"));
}

TEST(EscapeInvalidUtf8, KeepsValidText) {
  for (const char* text : {"", "plain", "vol d'été", "航拍", "\xf4\x8f\xbf\xbf", "\xed\x9f\xbf"}) {
    EXPECT_EQ(escape_invalid_utf8(text), text);
  }
}

TEST(EscapeInvalidUtf8, SpellsOutEachKindOfFault) {
  EXPECT_EQ(escape_invalid_utf8("\x80z"), R"(\x80z)");                        // No lead byte.
  EXPECT_EQ(escape_invalid_utf8("\xe8\x88"), R"(\xe8\x88)");                  // Cut short.
  EXPECT_EQ(escape_invalid_utf8("\xc0\xaf"), R"(\xc0\xaf)");                  // Overlong.
  EXPECT_EQ(escape_invalid_utf8("\xed\xa0\x80"), R"(\xed\xa0\x80)");          // A surrogate.
  EXPECT_EQ(escape_invalid_utf8("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)");  // Past U+10FFFF.
  EXPECT_EQ(escape_invalid_utf8("\xffé"), R"(\xffé)");
}

TEST(TopicPrefix, EndsInOneSlashUnlessEmpty) {
  EXPECT_EQ(topic_prefix("features"), "features/");
  EXPECT_EQ(topic_prefix("features/a.mp4/"), "features/a.mp4/");
  EXPECT_EQ(topic_prefix("gray/\xe9"), R"(gray/\xe9/)");
  EXPECT_EQ(topic_prefix(""), "");
}

}  // namespace
}  // namespace skysift
