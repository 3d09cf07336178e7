#include <gmock/gmock.h>

#include "pipeline/intake/finding/find_inputs.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class FindInputs : public testing::Test {
 protected:
  /// Each file has three bytes.
  void create(const std::vector<std::string>& files) const {
    for (const std::string& file : files) {
      fs::create_directories((folder / file).parent_path());
      samples::write_file(folder / file, "abc");
    }
  }

  [[nodiscard]] std::vector<Input> find(const std::vector<std::string>& paths) const {
    std::vector<SourceSpec> sources;
    for (const std::string& path : paths) {
      sources.emplace_back().path = folder / path;
    }
    std::vector<Input> inputs;
    for (const Candidate& candidate : find_inputs(sources, folder / "card/out")) {
      inputs.push_back(candidate.input());
    }
    return inputs;
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& paths) const {
    std::vector<std::string> found;
    for (const Input& input : find(paths)) {
      EXPECT_EQ(input.problem, "") << input.path;
      found.push_back(input.name);
    }
    return found;
  }

  samples::Folder folder;
};

TEST_F(FindInputs, KeepsTheOrderGivenAndThenTheNaturalOne) {
  create({"z.mp4", "card/10.MP4", "card/9.mkv", "card/day2/a.ts", "card/day10/a.ts", "no_extension"});
  EXPECT_THAT(names({"z.mp4", "card", "no_extension"}),
              ElementsAre("z.mp4", "9.mkv", "10.MP4", "day2/a.ts", "day10/a.ts", "no_extension"));
}

TEST_F(FindInputs, MakesOneSourceOfTheStillsInEachFolder) {
  create({"card/10.jpg", "card/9.PNG", "card/a.mp4", "card/more/1.tif"});
  const std::vector<Input> inputs = find({"card"});
  ASSERT_THAT(names({"card"}), ElementsAre("a.mp4", "more", "card"));
  EXPECT_THAT(inputs[0].stills, ElementsAre());
  EXPECT_EQ(inputs[0].bytes, 3);
  EXPECT_THAT(inputs[2].stills, ElementsAre(folder / "card/9.PNG", folder / "card/10.jpg"));
  EXPECT_EQ(inputs[2].bytes, 6);
}

TEST_F(FindInputs, NamesAFolderHoweverItIsSpelled) {
  create({"card/1.jpg", "card/empty/notes.txt"});
  for (const char* spelling : {"card", "card/", "card/.", "card/empty/.."}) {
    EXPECT_THAT(names({spelling}), ElementsAre("card")) << spelling;
  }
}

TEST_F(FindInputs, PassesOverClutterAndTheOutputFolderUnlessTheyAreGiven) {
  create(
      {"card/a.mp4", "card/._a.mp4", "card/a.LRF", "card/a.mp4.part", "card/.Trash/b.mp4", "card/out/c.mp4"});
  EXPECT_THAT(names({"card"}), ElementsAre("a.mp4"));
  EXPECT_THAT(names({"card/a.LRF", "card/.Trash"}), ElementsAre("a.LRF", "b.mp4"));
}

TEST_F(FindInputs, TellsNamesakesApartByAsFewParentsAsItTakes) {
  create({"x/DCIM/a.mp4", "y/DCIM/a.mp4", "y/other/a.mp4", "y/other/b.mp4"});
  EXPECT_THAT(names({"x/DCIM", "y/DCIM/a.mp4", "y/other"}),
              ElementsAre("x/DCIM/a.mp4", "y/DCIM/a.mp4", "other/a.mp4", "b.mp4"));
}

TEST_F(FindInputs, ALengthenedNameDoesNotTakeThatOfAThirdSource) {
  create({"x/a.mp4", "y/a.mp4", "card/x/a.mp4"});
  EXPECT_THAT(names({"x", "y", "card"}),
              ElementsAre((folder.path().filename() / "x/a.mp4").string(), "y/a.mp4", "card/x/a.mp4"));
}

TEST_F(FindInputs, TakesWhatIsReachedTwiceOnlyOnce) {
  create({"card/a.mp4", "card/stills/1.jpg"});
  fs::create_symlink("a.mp4", folder / "card/b.mp4");
  fs::create_directory_symlink("..", folder / "card/stills/up");
  EXPECT_THAT(names({"card", "card/a.mp4", "card/stills", "card"}), ElementsAre("a.mp4", "stills"));
}

TEST_F(FindInputs, GivesTheCauseForWhatCannotBeRead) {
  create({"empty/notes.txt", "card/a.mp4"});
  const std::vector<Input> inputs = find({"a.mp4", "empty", "card"});
  ASSERT_EQ(inputs.size(), 3);
  EXPECT_THAT(inputs[0].problem, HasSubstr("No such file"));
  EXPECT_THAT(inputs[1].problem, HasSubstr("no videos or stills"));
  EXPECT_EQ(inputs[2].problem, "");
  EXPECT_EQ(inputs[2].name, "a.mp4") << "a missing file is nobody's namesake";
}

}  // namespace
}  // namespace skysift
