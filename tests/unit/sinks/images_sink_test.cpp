#include "pipeline/sinks/images/images_sink.h"

#include <gmock/gmock.h>

#include <chrono>
#include <thread>

#include "pipeline/media/images/encode_image.h"
#include "pipeline/storage/image_folder.h"
#include "tests/unit/sinks/file_size_limit.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using samples::error_of;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

constexpr std::array<std::byte, 6> kPixels{};
constexpr std::chrono::sys_days kDay = 2031y / 5 / 17;

Message image(std::int64_t frame, std::optional<std::chrono::system_clock::time_point> received = {}) {
  return {.stage = "gray",
          .source = "gate",
          .frame = {.index = frame, .size = {3, 2}, .file = {}, .received = received},
          .arrays = {{{"image", kUint8, {2, 3}}, kPixels}},
          .storage = {}};
}

SourceEnd end_as(Status status, bool is_live = false) {
  return {.source = "gate", .status = status, .topics = {}, .is_live = is_live};
}

class ImagesSinkTest : public testing::Test {
 protected:
  std::unique_ptr<Sink> open_sink() {
    const SinkType type = images_sink_type();
    return type.open({Options(type.options, {}, "sink"), out_.path(), {}, "pictures"});
  }

  void run_file(int frames, Status status = Status::kComplete) {
    for (int frame = 0; frame < frames; ++frame) {
      sink_->write(image(frame));
    }
    sink_->end(end_as(status));
  }

  std::vector<std::string> stored() const {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_ / "gray")) {
      if (entry.is_regular_file()) {
        names.push_back(entry.path().lexically_relative(folder_ / "gray"));
      }
    }
    return names;
  }

  samples::Folder out_;
  fs::path folder_ = out_ / "gate.pictures.images";
  std::unique_ptr<Sink> sink_ = open_sink();
};

TEST_F(ImagesSinkTest, HoldsOnlyASourceThatEndedWholeAndIsStillThere) {
  EXPECT_FALSE(sink_->holds("gate"));
  for (const Status status : {Status::kStopped, Status::kDamaged}) {
    run_file(2, status);
    EXPECT_FALSE(sink_->holds("gate"));
  }
  run_file(2);
  EXPECT_TRUE(open_sink()->holds("gate"));
  run_file(2, Status::kDamaged);
  EXPECT_FALSE(sink_->holds("gate"));

  run_file(2);
  fs::remove(folder_ / "gray/000001.png");
  EXPECT_FALSE(sink_->holds("gate"));
  run_file(0);
  EXPECT_TRUE(sink_->holds("gate"));
}

TEST_F(ImagesSinkTest, ARedoThatDoesNotEndChangesAndCountsNothing) {
  run_file(3);
  sink_ = open_sink();
  run_file(1, Status::kStopped);
  sink_->write(image(0));
  sink_->abandon("gate");
  EXPECT_THAT(stored(), testing::SizeIs(3));
  EXPECT_TRUE(sink_->holds("gate"));
  EXPECT_THAT(paths_in(out_.path()), UnorderedElementsAre(folder_));
  EXPECT_EQ(sink_->summary(), "");

  run_file(2);
  EXPECT_THAT(stored(), testing::SizeIs(2));
  EXPECT_THAT(paths_in(out_.path()), UnorderedElementsAre(folder_));
  EXPECT_THAT(sink_->summary(), HasSubstr("wrote 2 images"));
}

TEST_F(ImagesSinkTest, AFileInTheWayOfARedoFailsItAtOnceAndCostsNoImage) {
  run_file(1);
  samples::write_file(folder_ / "gray/000001.png", "mine");
  sink_->write(image(0));
  EXPECT_THAT(error_of([&] { sink_->write(image(1)); }),
              HasSubstr("000001.png: a file that skysift did not"));
  sink_->abandon("gate");
  EXPECT_TRUE(sink_->holds("gate"));
  EXPECT_THAT(stored(), testing::SizeIs(2));
}

TEST_F(ImagesSinkTest, ARedoOfAPrivateFolderIsPrivate) {
  run_file(1);
  fs::permissions(folder_, fs::perms::owner_all);
  sink_->write(image(0));
  EXPECT_EQ(fs::status(temporary_path(folder_)).permissions(), fs::perms::owner_all);
  fs::rename(folder_, out_ / "aside");
  sink_->end(end_as(Status::kDamaged));
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);
}

TEST_F(ImagesSinkTest, AllImagesOfManyGroupsHaveTheirNamesAtTheEnd) {
  run_file(200, Status::kStopped);
  EXPECT_THAT(stored(), AllOf(testing::SizeIs(200), Each(testing::EndsWith(".png"))));
  EXPECT_THAT(sink_->summary(), HasSubstr("200 images"));
}

TEST_F(ImagesSinkTest, AGroupThatFailsLeavesNoImageAndCountsNone) {
  {
    const FileSizeLimit limit(60);  // Enough for the list, and for no PNG.
    EXPECT_THAT(error_of([&] { run_file(3); }), HasSubstr(".png: File too large"));
    sink_->abandon("gate");
  }
  EXPECT_THAT(stored(), testing::IsEmpty());
  EXPECT_FALSE(sink_->holds("gate"));
  EXPECT_EQ(sink_->summary(), "");
}

TEST_F(ImagesSinkTest, AnImageAppearsThoughNoOtherFollows) {
  sink_->write(image(0));
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!fs::exists(folder_ / "gray/000000.png") && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  EXPECT_THAT(stored(), UnorderedElementsAre("000000.png"));
}

TEST_F(ImagesSinkTest, ARedoClearsWhatAnUnfinishedRunLeft) {
  run_file(3, Status::kStopped);
  samples::write_file(folder_ / "gray/.000003.png.skysift-partial", "half");
  run_file(1);
  EXPECT_THAT(stored(), UnorderedElementsAre("000000.png"));
}

TEST_F(ImagesSinkTest, ASetThatGrowsClearsWhatAKilledRunLeft) {
  run_file(1);
  samples::write_file(folder_ / "gray/.000001.png.skysift-partial", "half");
  ImageFolder folder(folder_, ImageFolder::Earlier::kExtend);
  folder.write_in_group(folder.reserve("gray/000001.png"), kPixels);
  EXPECT_THAT(stored(), UnorderedElementsAre("000000.png", "000001.png"));
}

// As where a file system takes A.jpg and a.jpg for the same.
TEST_F(ImagesSinkTest, TwoWritersOfOneNameDoNotMixTheirBytes) {
  const auto first = AtomicFile::make_in_locked_folder(folder_ / "a.png");
  EXPECT_THAT(error_of([&] { AtomicFile::make_in_locked_folder(folder_ / "a.png"); }), HasSubstr("a.png"));
  first->commit();
  EXPECT_TRUE(fs::exists(folder_ / "a.png"));
}

TEST_F(ImagesSinkTest, ADamagedListRemovesNothingOutsideTheFolder) {
  run_file(1);
  const fs::path outside = out_ / "keep.png";
  samples::write_file(outside, "mine");
  samples::write_file(folder_ / ".skysift-images", "../keep.png\ngray/../../keep.png\n" + outside.string());
  run_file(0);
  EXPECT_TRUE(fs::exists(outside));
}

TEST_F(ImagesSinkTest, TwoRunsDoNotShareAFolder) {
  sink_->write(image(0));
  EXPECT_THAT(error_of([&] { open_sink()->write(image(5)); }), HasSubstr("another process is writing it"));
  sink_->end(end_as(Status::kComplete));
  EXPECT_THAT(stored(), UnorderedElementsAre("000000.png"));
}

TEST_F(ImagesSinkTest, ACamerasImagesAreSortedByTimeAndOutliveARestart) {
  sink_->write(image(0, kDay + 23h + 59min + 59s + 960ms));
  sink_->write(image(1, kDay + 24h));
  sink_->end(end_as(Status::kStopped, /*is_live=*/true));
  sink_ = open_sink();
  sink_->write(image(0, kDay + 24h + 5s + 7ms));
  sink_->end(end_as(Status::kStopped, /*is_live=*/true));
  EXPECT_THAT(stored(), UnorderedElementsAre("2031-05-17/2359/235959.960-000000.png",
                                             "2031-05-18/0000/000000.000-000001.png",
                                             "2031-05-18/0000/000005.007-000000.png"));
  EXPECT_FALSE(sink_->holds("gate"));
}

TEST_F(ImagesSinkTest, ACameraThatFailsLeavesAFileOfItsNameAlone) {
  sink_->write(image(0));
  std::jthread camera([&] {
    for (int frame = 0; frame < 20; ++frame) {
      sink_->write(image(frame, kDay));
    }
    sink_->abandon("gate");
  });
  for (int frame = 1; frame < 20; ++frame) {
    sink_->write(image(frame));
  }
  camera.join();
  sink_->end(end_as(Status::kComplete));
  EXPECT_EQ(stored().size(), 40);
  EXPECT_TRUE(sink_->holds("gate"));
}

TEST(EncodeImage, RefusesPixelsThatDoNotFitTheSize) {
  EXPECT_THAT(error_of([] { encode_png({{3, 2}, 3, kPixels}); }), HasSubstr("6 bytes"));
}

}  // namespace
}  // namespace skysift
