#include "pipeline/wire/recording_reader.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <thread>

#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

using namespace std::string_literals;
using samples::record_of;
using testing::HasSubstr;

std::vector<WireHeader> read_all(const std::filesystem::path& path) {
  std::vector<WireHeader> headers;
  RecordingReader reader(path);
  while (auto header = reader.next()) {
    headers.push_back(*header);
  }
  return headers;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

class RecordingReaderTest : public testing::Test {
 protected:
  std::vector<WireHeader> read(const std::string& bytes) {
    samples::write_file(path_, bytes);
    return read_all(path_);
  }
  std::string error_of(const std::string& bytes) {
    return samples::error_of([&] { read(bytes); });
  }

  samples::Folder folder_;
  std::filesystem::path path_ = folder_ / "a.msgpack";
  std::string whole_ = record_of(samples::message(0)) + record_of(samples::end(1));
};

TEST_F(RecordingReaderTest, GivesHeadersAsJson) {
  const auto headers = read(whole_);
  ASSERT_EQ(headers.size(), 2);
  EXPECT_EQ(
      headers[0].json,
      R"({"version":1,"event":"frame","stage":"gray","source":"a.mp4","frame":0,"time":0.0,)"
      R"("sequence":0,"width":320,"height":240,"arrays":[{"name":"image","dtype":"uint8","shape":[3]}]})");
  ASSERT_TRUE(headers[1].end);
  EXPECT_EQ(headers[1].end->frames, 1);
}

TEST_F(RecordingReaderTest, ReadsEveryWidthOfLengthFromFilesAndPipes) {
  const std::string source(3000, 's');
  std::string bytes;
  int count = 0;
  for (const std::size_t size : {0, 255, 256, 65535, 65536, 300000}) {
    bytes += record_of(samples::message(count++, size, source));
  }
  bytes += record_of(samples::end(count, Status::kComplete, source));
  EXPECT_EQ(read(bytes).size(), count + 1);

  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  const std::jthread writer([&] { samples::write_file(folder_ / "pipe", bytes); });
  EXPECT_EQ(read_all(folder_ / "pipe").size(), count + 1);
}

TEST_F(RecordingReaderTest, NoticesACutAtEveryByte) {
  for (std::size_t length = 1; length < whole_.size(); ++length) {
    EXPECT_THAT(error_of(whole_.substr(0, length)), HasSubstr("cut short")) << length;
  }
  EXPECT_THAT(error_of(record_of(samples::message(0, 100000)).substr(0, 90000)), HasSubstr("cut short"));
}

TEST_F(RecordingReaderTest, NamesTheFileAndTheCause) {
  EXPECT_EQ(samples::error_of([&] { read_all(path_); }), path_.string() + ": No such file or directory");
  EXPECT_THAT(samples::error_of([&] { read_all(folder_.path()); }), HasSubstr("Is a directory"));
  EXPECT_EQ(error_of(""), path_.string() + ": the file is empty");
  EXPECT_EQ(error_of("\0\0\0\030ftypisom"s), path_.string() + ": not a skysift recording");
  EXPECT_THAT(error_of(whole_ + "junk"), HasSubstr("from byte " + std::to_string(whole_.size())));
}

TEST_F(RecordingReaderTest, RefusesANewerVersion) {
  EXPECT_THAT(error_of(replaced(whole_, "version\1", "version\2")), HasSubstr("the format is version 2"));
}

TEST_F(RecordingReaderTest, RefusesAHeaderThatDoesNotFitItsArrays) {
  EXPECT_THAT(error_of(replaced(whole_, "shape\221\3", "shape\221\4")), HasSubstr("the header says [4]"));
  EXPECT_THAT(error_of(replaced(whole_, "\223", "\224")), HasSubstr("number of arrays"));
  EXPECT_THAT(error_of(replaced(whole_, "uint8", "uint9")), HasSubstr("no valid \"dtype\""));
  EXPECT_THAT(error_of(replaced(whole_, "sequence", "sequenze")), HasSubstr("no valid \"sequence\""));
}

TEST_F(RecordingReaderTest, RefusesHugeAndDeepHeaders) {
  const std::string opening = "\222\241t";
  EXPECT_THAT(error_of(opening + "\xdf\xff\xff\xff\xff"), HasSubstr("not a MessagePack map"));
  EXPECT_THAT(error_of(opening + std::string(100000, '\221')), HasSubstr("not a MessagePack map"));
  EXPECT_THAT(error_of(opening + "\xdb\xff\xff\xff\xff" + std::string(2 << 20, 'x')), HasSubstr("too long"));
  EXPECT_THAT(error_of("\222\xdb\xff\xff\xff\xff"), HasSubstr("not a skysift recording"));
}

TEST_F(RecordingReaderTest, ThrowsNothingButErrorWhicheverByteIsWrong) {
  for (std::size_t at = 0; at < whole_.size(); ++at) {
    for (const char value : "\x80\x90\xc0\xc1\xc4\xc7\xcb\xcf\xd4\xdb\xdd\xff") {
      std::string bytes = whole_;
      bytes[at] = value;
      EXPECT_NO_THROW(error_of(bytes)) << at;
    }
  }
}

}  // namespace
}  // namespace skysift
