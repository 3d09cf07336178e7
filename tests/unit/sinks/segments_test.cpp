#include <gmock/gmock.h>
#include <sys/xattr.h>

#include <thread>

#include "pipeline/service/segment_keeper.h"
#include "pipeline/sinks/record/mend_recording.h"
#include "pipeline/sinks/record/record_sink.h"
#include "pipeline/storage/segment_file.h"
#include "pipeline/wire/recording_finder.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

using namespace std::chrono_literals;
using samples::live_end;
using samples::live_message;
using samples::read_file;
using samples::record_of;
using testing::ElementsAre;
using testing::HasSubstr;

class SegmentsTest : public testing::Test {
 protected:
  std::unique_ptr<Sink> open_sink(const std::string& seconds) const {
    const SinkType type = record_sink_type();
    return type.open({samples::options_of(type, {{"segment", seconds}}), out_.path(), {}});
  }

  [[nodiscard]] std::vector<std::string> contents_in_order() const {
    std::vector<std::string> contents;
    RecordingFinder finder(out_ / "gate");
    while (const auto path = finder.next()) {
      contents.push_back(read_file(*path));
    }
    return contents;
  }

  /// A segment with the one message of this number.
  static std::string segment_of(const Message& message) {
    SourceEnd end = live_end(1);
    end.topics[0].sequence = message.sequence + 1;
    return record_of(message) + record_of(end);
  }

  /// Leaves an open segment of these bytes, as a killed process does, and returns its path.
  std::filesystem::path leave_open(const std::string& bytes) const {
    const std::filesystem::path path = out_ / "gate/.skysift-open/20261231T235959.000Z.msgpack.open";
    std::filesystem::create_directories(path.parent_path());
    samples::write_file(path, bytes);
    return path;
  }

  void start_anew() const { const SegmentKeeper keeper(out_.path()); }

  samples::Folder out_;
};

TEST_F(SegmentsTest, RollsIntoWholeRecordingsInAFolderADay) {
  const auto sink = open_sink("0.1");
  sink->write(live_message(999));
  std::this_thread::sleep_for(110ms);
  sink->write(live_message(1000));
  sink->end(live_end(1001));
  sink->close();
  EXPECT_THAT(out_.files(), testing::UnorderedElementsAre("gate/2026-12-31/20261231T235959.999Z.msgpack",
                                                          "gate/2027-01-01/20270101T000000.000Z.msgpack"));
  EXPECT_THAT(contents_in_order(),
              ElementsAre(segment_of(live_message(999)), segment_of(live_message(1000))));
  EXPECT_THAT(sink->summary(), HasSubstr("2 segments"));
}

TEST_F(SegmentsTest, KeepsTheStagesOfAFrameTogether) {
  const auto sink = open_sink("0.1");
  sink->write(live_message(0));
  std::this_thread::sleep_for(110ms);
  sink->write(live_message(0, 3, "gate", "features"));
  sink->close();
  const auto ends = encode_end({"gate", Status::kStopped, 1, {{"gray", 1}, {"features", 1}}, true});
  EXPECT_THAT(contents_in_order(), ElementsAre(testing::EndsWith(record_of(ends[0]) + record_of(ends[1]))));
}

TEST_F(SegmentsTest, TickClosesTheSegmentOfASilentCamera) {
  const auto sink = open_sink("0.1");
  sink->write(live_message(0));
  EXPECT_TRUE(samples::eventually([&] {
    sink->tick();
    return std::filesystem::exists(out_ / "gate/2026-12-31/20261231T235959.000Z.msgpack");
  }));
  sink->end(live_end(1));
  sink->close();
  EXPECT_THAT(contents_in_order(), ElementsAre(segment_of(live_message(0))));
}

TEST_F(SegmentsTest, NeverOverwritesOneOfTheSameTime) {
  const auto earlier = open_sink("1000");
  const auto running = open_sink("1000");
  const auto later = open_sink("1000");
  earlier->write(live_message(0, 1));
  earlier->close();
  running->write(live_message(0, 2));
  later->write(live_message(0, 3));
  later->close();
  running->close();
  EXPECT_THAT(contents_in_order(), ElementsAre(segment_of(live_message(0, 1)), segment_of(live_message(0, 2)),
                                               segment_of(live_message(0, 3))));
}

TEST_F(SegmentsTest, OneThatWasLeftKeepsItsWholeMessagesWhereverItIsCut) {
  const std::string first = record_of(live_message(0));
  const std::string second = record_of(live_message(1));
  const std::string whole = first + second + record_of(live_end(2));
  const std::size_t both = first.size() + second.size();
  for (const std::size_t length : {first.size(), first.size() + 1, both - 1, both, both + 9, whole.size()}) {
    std::filesystem::remove_all(out_ / "gate");
    leave_open(whole.substr(0, length));
    start_anew();
    EXPECT_THAT(out_.files(), ElementsAre("gate/2026-12-31/20261231T235959.000Z.msgpack")) << length;
    EXPECT_THAT(contents_in_order(), ElementsAre(length < both ? segment_of(live_message(0)) : whole));
  }
}

TEST_F(SegmentsTest, OneThatWasLeftWithoutAWholeMessageIsRemoved) {
  for (const std::string& bytes :
       {std::string(), std::string(5000, '\0'), record_of(live_message(0)).substr(0, 40)}) {
    leave_open(bytes);
    start_anew();
    EXPECT_THAT(out_.files(), testing::IsEmpty());
  }
}

TEST_F(SegmentsTest, OneThatCannotBeReadIsNotTakenForEmpty) {
  const std::filesystem::path open = leave_open(record_of(live_message(0)));
  const std::unique_ptr<AtomicFile> left = take_over_segment(open);
  std::filesystem::remove(open);
  std::filesystem::create_symlink("/proc/self/mem", open);  // It opens, but its start gives an I/O error.
  EXPECT_THAT(samples::error_of([&] { mend_recording(*left); }), HasSubstr("Input/output error"));
}

TEST_F(SegmentsTest, OneThatCannotBeOpenedIsNotPassedOverInSilence) {
  const std::filesystem::path open = leave_open("");
  std::filesystem::remove(open);
  EXPECT_EQ(take_over_segment(open), nullptr);
  std::filesystem::create_directory(open);
  EXPECT_THAT(samples::error_of([&] { take_over_segment(open); }), HasSubstr("Is a directory"));
}

TEST_F(SegmentsTest, AfterAPowerCutOnlyWhatWasSyncedCounts) {
  const std::string first = record_of(live_message(0));
  std::string second = record_of(live_message(1, 9000));
  second.replace(second.size() - 5000, 4096, 4096, '\0');
  const std::string note = std::to_string(first.size() + 100) + " an-earlier-boot";
  if (setxattr(leave_open(first + second).c_str(), "user.skysift.synced", note.data(), note.size(), 0) != 0) {
    GTEST_SKIP() << "this file system has no extended attributes";
  }
  start_anew();
  EXPECT_THAT(contents_in_order(), ElementsAre(segment_of(live_message(0))));
}

TEST_F(SegmentsTest, OneThatIsBeingWrittenIsLeftAlone) {
  const auto sink = open_sink("1000");
  sink->write(live_message(0));
  start_anew();
  EXPECT_THAT(out_.files(), ElementsAre(testing::EndsWith(".open")));
  EXPECT_EQ(read_file(out_ / out_.files().at(0)), record_of(live_message(0))) << "a kill would lose some";
  std::filesystem::remove(out_ / "gate/2026-12-31");  // As at its expiry.
  sink->close();
  EXPECT_THAT(contents_in_order(), ElementsAre(segment_of(live_message(0))));
}

TEST_F(SegmentsTest, GoesOnAfterItsFolderWasDeleted) {
  const auto sink = open_sink("0.1");
  sink->write(live_message(0));
  std::filesystem::remove_all(out_ / "gate");
  std::this_thread::sleep_for(110ms);
  sink->write(live_message(1));
  sink->close();
  EXPECT_THAT(contents_in_order(), ElementsAre(segment_of(live_message(1))));
  EXPECT_THAT(sink->summary(), HasSubstr("1 more could not be saved"));
}

TEST_F(SegmentsTest, FolderWithoutRecordingsIsAnError) {
  samples::write_file(out_ / "notes.txt", "");
  EXPECT_THAT(samples::error_of([&] { RecordingFinder(out_.path()).next(); }),
              HasSubstr("has no recordings"));
}

}  // namespace
}  // namespace skysift
