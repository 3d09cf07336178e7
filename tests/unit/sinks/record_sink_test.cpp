#include "pipeline/sinks/record/record_sink.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <random>

#include "pipeline/storage/atomic_file.h"
#include "tests/unit/sinks/file_size_limit.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

using samples::error_of;
using samples::read_file;
using samples::record_of;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAre;

std::unique_ptr<Sink> open_sink(const std::filesystem::path& out_dir) {
  const SinkType type = record_sink_type();
  return type.open({samples::options_of(type), out_dir, {}});
}

class RecordSinkTest : public testing::Test {
 protected:
  samples::Folder out_;
  std::unique_ptr<Sink> sink_ = open_sink(out_.path());
  std::filesystem::path path_ = out_ / "a.mp4.msgpack";
};

TEST_F(RecordSinkTest, RecordingAppearsOnlyAtTheEnd) {
  sink_->write(samples::message(0));
  EXPECT_THAT(out_.files(), ElementsAre(StartsWith(".")));
  sink_->end(samples::end(1));
  EXPECT_THAT(out_.files(), ElementsAre("a.mp4.msgpack"));
  EXPECT_EQ(read_file(path_), record_of(samples::message(0)) + record_of(samples::end(1)));
  sink_->close();
  EXPECT_THAT(sink_->summary(), HasSubstr(path_.string()));
}

TEST_F(RecordSinkTest, KeepsMixedSourcesApartAndMakesTheirFolders) {
  const std::string other = "day 1/north/a.mp4";
  sink_->write(samples::message(0));
  sink_->write(samples::message(0, 0, other));
  sink_->end(samples::end(1));
  sink_->end(samples::end(1, Status::kDamaged, other));
  EXPECT_THAT(out_.files(), UnorderedElementsAre("a.mp4.msgpack", other + ".msgpack"));
  EXPECT_EQ(read_file(out_ / (other + ".msgpack")),
            record_of(samples::message(0, 0, other)) + record_of(samples::end(1, Status::kDamaged, other)));
}

TEST_F(RecordSinkTest, RecordsASourceThatHasOnlyAnEnd) {
  sink_->end(samples::end(0));
  EXPECT_EQ(read_file(path_), record_of(samples::end(0)));
}

TEST_F(RecordSinkTest, LongRecordingSurvivesLeavingThePageCache) {
  std::string expected;
  for (int i = 0; i < 7; ++i) {
    const Message message = samples::message(i, 10'000'001);
    sink_->write(message);
    expected += record_of(message);
  }
  sink_->end(samples::end(7));
  EXPECT_TRUE(read_file(path_) == expected + record_of(samples::end(7)));

  struct stat status {};
  ASSERT_EQ(stat(path_.c_str(), &status), 0);
  EXPECT_LT(status.st_blocks * 512, status.st_size + (1 << 20)) << "room that was reserved is still taken";
}

TEST_F(RecordSinkTest, AtomicFileKeepsTheOrderOfPiecesOfAnySize) {
  constexpr std::array<std::size_t, 7> kSizes{0, 1, 300, 65'535, 65'536, 65'537, 150'000};
  std::mt19937 random(1);
  std::string bytes(8 << 20, ' ');
  std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });

  AtomicFile file(path_);
  for (auto left = std::as_bytes(std::span(bytes)); !left.empty();) {
    std::vector<std::span<const std::byte>> pieces(random() % 4);
    for (auto& piece : pieces) {
      piece = left.first(std::min(kSizes[random() % kSizes.size()], left.size()));
      left = left.subspan(piece.size());
    }
    file.append(pieces);
    ASSERT_EQ(file.size(), bytes.size() - left.size());
  }
  file.commit();
  EXPECT_TRUE(read_file(path_) == bytes);
}

TEST_F(RecordSinkTest, UnfinishedSourceLeavesAnEarlierRecordingAlone) {
  samples::write_file(path_, "earlier");
  const std::vector<std::function<void()>> ways_to_go{[&] { sink_->end(samples::end(1, Status::kStopped)); },
                                                      [&] { sink_->close(); }};
  for (const auto& go : ways_to_go) {
    sink_->write(samples::message(0));
    go();
    EXPECT_THAT(out_.files(), ElementsAre("a.mp4.msgpack"));
    EXPECT_EQ(read_file(path_), "earlier");
  }
  EXPECT_EQ(sink_->summary(), "");
}

TEST_F(RecordSinkTest, FullDiskNamesTheFileAndLeavesNothing) {
  std::string error;
  {
    const FileSizeLimit limit(1000);
    error = error_of([&] { sink_->write(samples::message(0, 200'000)); });
  }
  EXPECT_THAT(error, AllOf(HasSubstr(path_.string()), HasSubstr("File too large")));
  sink_->abandon("a.mp4");
  EXPECT_THAT(out_.files(), IsEmpty());
}

TEST_F(RecordSinkTest, DiskThatIsFullForTheLastBytesLeavesNothing) {
  sink_->write(samples::message(0, 2000));
  const FileSizeLimit limit(1000);
  EXPECT_THAT(error_of([&] { sink_->end(samples::end(1)); }), HasSubstr("File too large"));
  EXPECT_THAT(out_.files(), IsEmpty());
}

TEST_F(RecordSinkTest, FullDiskLeavesACamerasOpenSegmentForMending) {
  sink_->write(samples::live_message(0));
  {
    const FileSizeLimit limit(1000);
    EXPECT_THAT(error_of([&] { sink_->write(samples::live_message(1, 200'000)); }),
                HasSubstr("File too large"));
  }
  sink_->abandon("gate");
  sink_->write(samples::live_message(2));
  sink_->close();
  EXPECT_THAT(out_.files(), ElementsAre("gate/.skysift-open/20261231T235959.000Z.msgpack.open",
                                        "gate/2026-12-31/20261231T235959.002Z.msgpack"));
}

TEST_F(RecordSinkTest, SecondWriterIsRefusedAndHarmsNothing) {
  sink_->write(samples::message(0));
  const auto second = open_sink(out_.path());
  EXPECT_THAT(error_of([&] { second->write(samples::message(7)); }), HasSubstr("another process"));
  second->abandon("a.mp4");
  sink_->end(samples::end(1));
  EXPECT_EQ(read_file(path_), record_of(samples::message(0)) + record_of(samples::end(1)));
}

TEST_F(RecordSinkTest, ClearsAwayWhatKilledProcessesLeft) {
  samples::write_file(out_ / ".old.mp4.msgpack.skysift-partial", "litter");
  samples::write_file(out_ / ".someone-elses.partial", "keep");
  sink_ = open_sink(out_.path());
  samples::write_file(out_ / ".a.mp4.msgpack.skysift-partial", std::string(5000, 'x'));
  sink_->end(samples::end(0));
  EXPECT_THAT(out_.files(), UnorderedElementsAre("a.mp4.msgpack", ".someone-elses.partial"));
  EXPECT_EQ(read_file(path_), record_of(samples::end(0)));
}

TEST_F(RecordSinkTest, TakesTheLongestNameThatFits) {
  const std::string longest(255 - std::string(".msgpack").size(), 'n');
  sink_->end(samples::end(0, Status::kComplete, longest));
  EXPECT_THAT(out_.files(), ElementsAre(longest + ".msgpack"));
  EXPECT_THAT(error_of([&] { sink_->write(samples::message(0, 3, longest + "n")); }), HasSubstr("too long"));
}

TEST_F(RecordSinkTest, RefusesAnUnusablePathAtTheFirstMessage) {
  std::filesystem::create_directory(path_);
  EXPECT_THAT(error_of([&] { sink_->write(samples::message(0)); }), HasSubstr("Is a directory"));

  sink_ = open_sink(out_ / "inner");
  for (const std::string& source : {std::string("../b.mp4"), (out_ / "b.mp4").string()}) {
    EXPECT_THAT(error_of([&] { sink_->write(samples::message(0, 3, source)); }), HasSubstr("leads out of"));
  }
}

TEST_F(RecordSinkTest, UnusableFolderFailsAtOpen) {
  samples::write_file(out_ / "file", "");
  EXPECT_THAT(error_of([&] { open_sink(out_ / "file"); }), HasSubstr((out_ / "file").string()));
  EXPECT_THAT(error_of([&] { open_sink(out_ / "file/below"); }), HasSubstr("Not a directory"));
}

}  // namespace
}  // namespace skysift
