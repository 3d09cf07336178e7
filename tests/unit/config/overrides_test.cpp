#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/unit/config/graph_file.h"

namespace skysift {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Overrides : public testing::Test {
 protected:
  std::vector<std::string> after(const std::vector<std::string>& overrides) {
    return outline(file_.load(overrides));
  }

  GraphFile file_{R"(stages:
  features: &base {type: sift, input: gray, edge: 5}
  copy: *base
sinks:
  archive: {type: record, input: features}
)"};
};

TEST_F(Overrides, ChangeAndAddKeysOfOneNode) {
  EXPECT_THAT(after({"stages.features.edge=6", "stages.features.upscale=yes", "stages.features.edge = '7'"}),
              ElementsAre("features=sift(gray) edge=7 upscale=yes", "copy=sift(gray) edge=5",
                          "archive=record(features)"));
}

TEST_F(Overrides, TakeYaml) {
  EXPECT_THAT(after({"sinks.archive.input=[features, copy]"}), Contains("archive=record(features,copy)"));
  EXPECT_THAT(after({"stages.copy={type: crop, input: frame}"}), Contains("copy=crop(frame)"));
  EXPECT_THAT(after({"sinks.archive.bind=tcp://*:5?a=b"}),
              Contains("archive=record(features) bind=tcp://*:5?a=b"));
  EXPECT_THAT(after({"stages={}"}), ElementsAre("archive=record(features)"));
}

TEST_F(Overrides, AddNodesWholeOrKeyByKey) {
  EXPECT_THAT(after({"stages.small={type: resize, input: gray}"}), Contains("small=resize(gray)"));
  EXPECT_THAT(after({"stages.small.width=9", "stages.small.input=gray", "stages.small.type=resize"}),
              Contains("small=resize(gray) width=9"));
  EXPECT_THAT(after({"sources.day1.path=/data"}), Contains("day1=() path=/data"));
}

TEST_F(Overrides, RemoveWithNull) {
  EXPECT_THAT(after({"stages.features.edge=null", "stages.copy=null", "sinks=null"}),
              ElementsAre("features=sift(gray)"));
  EXPECT_THAT(file_.error({"stages.features.egde=null"}), HasSubstr(R"(did you mean "edge"?)"));
}

TEST_F(Overrides, AreTheOriginOfWhatTheySet) {
  const GraphSpec spec = file_.load({"stages.features.edge=6"});
  EXPECT_EQ(spec.stages[0].settings[0].key.origin, "--set stages.features.edge=6");
  EXPECT_EQ(spec.stages[0].settings[0].value.origin, "--set stages.features.edge=6");
  EXPECT_EQ(spec.stages[0].type.origin, "graph.yaml:2");
}

TEST_F(Overrides, ReadTheEnvironment) {
  setenv("SKYSIFT_TEST_EDGE", "8", 1);
  EXPECT_THAT(after({"stages.copy.edge=${SKYSIFT_TEST_EDGE}"}), Contains("copy=sift(gray) edge=8"));
}

TEST_F(Overrides, AreNamedInTheirErrors) {
  const std::map<std::string, std::string> causes{
      {"stages.featurs.edge=6", R"(unknown stage "featurs"; did you mean "features"?)"},
      {"stages.featurs.type=sift", R"(unknown stage "featurs"; did you mean "features"?)"},
      {"stages.featurs.edge=null", R"(unknown stage "featurs"; did you mean "features"?)"},
      {"sinks.archiv.input=copy", R"(unknown sink "archiv"; did you mean "archive"?)"},
      {"stage.features.edge=6", R"(unknown section "stage"; did you mean "stages"?)"},
      {"features.edge=6", "the path is stages.features.edge"},
      {"edge=6", "expected sources, stages or sinks"},
      {"stages.edge=6", "expected a map such as"},
      {"stages.features.edge", "expected SECTION.NAME.KEY=VALUE"},
      {"stages..edge=6", "expected SECTION.NAME.KEY=VALUE"},
      {"stages.features.edge.low=6", "expected SECTION.NAME.KEY=VALUE"},
      {"=6", "expected SECTION.NAME.KEY=VALUE"},
      {"stages.features.edge=", "the value is empty"},
      {"stages.features.edge=&six", "put it in quotes"},
      {"stages.features.input=[a, b", "not valid YAML"},
      {"stages.features.edge={low: 6}", "expected a single value"},
  };
  for (const auto& [text, cause] : causes) {
    EXPECT_THAT(file_.error({text}), AllOf(StartsWith("--set " + text + ": "), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace skysift
