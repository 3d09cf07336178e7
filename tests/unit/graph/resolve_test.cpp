#include <gmock/gmock.h>

#include "tests/unit/graph/toy_graph.h"

namespace skysift {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

/// Lines 1 to 3 of a graph that is right.
ToyGraph detector() {
  return ToyGraph()
      .stage("gray", "grayscale", {"frame"})
      .stage("points", "detect", {"gray"})
      .sink("archive", "store", {"points"});
}

TEST(ResolveGraph, NeedsOnlyLumaForGrayStages) {
  const Graph graph = detector().source("flights", {{"path", "/data"}}).resolve();
  ASSERT_THAT(stage_names(graph), ElementsAre("frame", "gray", "points"));
  EXPECT_EQ(graph.stages[0].type->name, "luma");
  EXPECT_FALSE(graph.needs_color);
  EXPECT_THAT(graph.sinks.at(0).stages, ElementsAre(2));
  EXPECT_THAT(graph.unused, IsEmpty());
  EXPECT_EQ(graph.sources.at(0).path, "/data");
}

TEST(ResolveGraph, ConvertsTheFrameOnceForEachKind) {
  const Graph graph = detector()
                          .stage("small", "shrink", {"frame"})
                          .stage("earlier", "grayscale", {"previous(frame)"})
                          .sink("live", "send", {"frame", "small", "earlier"})
                          .resolve();
  ASSERT_THAT(stage_names(graph), ElementsAre("frame", "frame", "gray", "points", "small", "earlier"));
  EXPECT_EQ(graph.stages[0].kind, kGrayImage);
  EXPECT_EQ(graph.stages[1].kind, kColorImage);
  EXPECT_EQ(graph.stages[4].inputs.at(0).stage, 1U);
  EXPECT_EQ(graph.stages[5].inputs.at(0).stage, 0U);
  EXPECT_THAT(graph.sinks.at(1).stages, ElementsAre(1, 4, 5));
  EXPECT_TRUE(graph.needs_color);
}

TEST(ResolveGraph, TakesFramesStraightToASink) {
  const Graph graph = ToyGraph().sink("live", "send", {"frame"}).resolve();
  ASSERT_THAT(stage_names(graph), ElementsAre("frame"));
  EXPECT_TRUE(graph.needs_color);
  EXPECT_EQ(graph.sinks.at(0).options.text("bind"), "here");
}

TEST(ResolveGraph, PassesAnInputsKindOn) {
  const Graph graph = detector().stage("small", "shrink", {"gray"}).sink("live", "send", {"small"}).resolve();
  EXPECT_EQ(graph.stages.back().kind, kGrayImage);
}

TEST(ResolveGraph, LeavesOutUnusedStagesButChecksThem) {
  const Graph graph = detector().stage("small", "shrink", {"frame"}).resolve();
  EXPECT_THAT(stage_names(graph), ElementsAre("frame", "gray", "points"));
  EXPECT_THAT(graph.unused, ElementsAre("small"));
  EXPECT_FALSE(graph.needs_color);
  EXPECT_THAT(detector().stage("small", "shrink", {"points"}).error(), HasSubstr("gives points"));
}

TEST(ResolveGraph, CountsHistoryAlongTheLongestPath) {
  const Graph graph = detector()
                          .stage("one", "blend", {"previous(gray)", "gray"})
                          .stage("two", "blend", {"one", " previous ( one ) "})
                          .stage("still_two", "blend", {"two", "previous(gray)"})
                          .sink("live", "send", {"still_two"})
                          .resolve();
  std::vector<int> history;
  for (const Graph::Stage& stage : graph.stages) {
    history.push_back(stage.history);
  }
  EXPECT_THAT(history, ElementsAre(0, 0, 0, 1, 2, 2));
}

TEST(ResolveGraph, SuggestsTheNearestName) {
  EXPECT_EQ(detector().stage("a", "shirnk", {"gray"}).error(),
            R"(graph.yaml:4: stage "a": unknown type "shirnk"; did you mean "shrink"?)");
  EXPECT_EQ(detector().stage("a", "shrink", {"previous(grey)"}).error(),
            R"(graph.yaml:4: stage "a": unknown input "grey"; did you mean "gray"?)");
  EXPECT_EQ(detector().sink("a", "sned", {"gray"}).error(),
            R"(graph.yaml:4: sink "a": unknown type "sned"; did you mean "send"?)");
  EXPECT_EQ(detector().source("a", {{"paht", "/data"}}).error(),
            R"(graph.yaml:4: source "a": unknown key "paht"; did you mean "path"?)");
  EXPECT_THAT(detector().sink("a", "send", {"frames"}).error(), HasSubstr(R"(did you mean "frame"?)"));
  EXPECT_THAT(detector().stage("a", "", {"gray"}, {{"tpye", "shrink"}}).error(),
              HasSubstr(R"(did you mean "type"?)"));
  EXPECT_THAT(detector().stage("a", "shrink", {}, {{"inptu", "gray"}}).error(),
              HasSubstr(R"(did you mean "input"?)"));
}

TEST(ResolveGraph, NamesWhatIsMissing) {
  EXPECT_THAT(detector().sink("a", "", {"gray"}).error(),
              HasSubstr("type is missing, expected store or send"));
  EXPECT_THAT(detector().sink("a", "send", {}).error(), HasSubstr("input is missing"));
  EXPECT_THAT(detector().source("a", {}).error(), HasSubstr("give either path or url"));
  EXPECT_THAT(ToyGraph().stage("gray", "grayscale", {"frame"}).error(),
              StartsWith("graph.yaml: the graph has no sinks"));
}

TEST(ResolveGraph, CountsInputs) {
  EXPECT_EQ(detector().stage("a", "pair", {"points"}).error(),
            R"(graph.yaml:4: stage "a": pair takes 2 inputs, but has 1)");
  EXPECT_THAT(detector().stage("a", "detect", {}).error(), HasSubstr("detect takes 1 input, but has 0"));
}

TEST(ResolveGraph, NamesBothStagesAndARemedyForAWrongKind) {
  EXPECT_EQ(detector().stage("a", "detect", {"frame"}).error(),
            R"(graph.yaml:4: stage "a": input "frame" gives colour image, but detect takes gray image; )"
            "put a stage of type grayscale between them");
  EXPECT_EQ(detector().stage("a", "shrink", {"points"}).error(),
            R"(graph.yaml:4: stage "a": input "points" gives points, )"
            "but shrink takes gray image or colour image");
}

TEST(ResolveGraph, RefusesCycles) {
  EXPECT_THAT(detector().stage("a", "blend", {"gray", "previous(a)"}).error(),
              StartsWith(R"(graph.yaml:4: stage "a": the inputs form a cycle, a <- a;)"));
  const ToyGraph ring = detector()
                            .stage("outside", "shrink", {"a"})
                            .stage("a", "shrink", {"b"})
                            .stage("b", "shrink", {"previous(c)"})
                            .stage("c", "shrink", {"a"});
  EXPECT_THAT(ring.error(),
              StartsWith(R"(graph.yaml:7: stage "c": the inputs form a cycle, c <- a <- b <- c;)"));
}

TEST(ResolveGraph, RefusesMisusedPrevious) {
  EXPECT_THAT(detector().stage("a", "shrink", {"previous(previous(gray))"}).error(),
              HasSubstr("cannot be nested"));
  EXPECT_THAT(detector().sink("a", "send", {"previous(gray)"}).error(), HasSubstr("inputs of stages only"));
  for (const char* input : {"previous(gray", "prev(gray)", "previous(gray))"}) {
    EXPECT_THAT(detector().stage("a", "shrink", {input}).error(),
                HasSubstr("expected NAME or previous(NAME)"));
  }
}

TEST(ResolveGraph, RefusesBadNames) {
  for (const std::string& name : ToyGraph::Names{"", "a/b", "a b", "a.b", "größe", std::string(65, 'a')}) {
    EXPECT_THAT(detector().stage(name, "shrink", {"gray"}).error(), HasSubstr("a name is")) << name;
    EXPECT_THAT(detector().sink(name, "send", {"gray"}).error(), HasSubstr("a name is")) << name;
    EXPECT_THAT(detector().source(name, {{"path", "."}}).error(), HasSubstr("a name is")) << name;
  }
  EXPECT_THAT(detector().stage("frame", "shrink", {"gray"}).error(), HasSubstr("reserved"));
  EXPECT_EQ(detector().stage("gray", "shrink", {"frame"}).error(),
            R"(graph.yaml:4: stage "gray": the name is taken at graph.yaml:1)");
}

TEST(ResolveGraph, AcceptsUnusualNames) {
  const ToyGraph graph = detector()
                             .stage("previous", "shrink", {"gray"})
                             .stage("previous_4-K", "shrink", {"previous(previous)"})
                             .sink("gray", "send", {"previous", "previous_4-K"});
  EXPECT_EQ(graph.resolve().stages.back().history, 1);
}

TEST(ResolveGraph, RefusesSinksThatWouldWriteTwice) {
  EXPECT_THAT(detector().sink("again", "store", {"gray"}).error(),
              HasSubstr(R"(only one sink of type store; add these inputs to sink "archive")"));
  EXPECT_THAT(detector().sink("a", "send", {"gray", "gray"}).error(), HasSubstr("listed twice"));
  EXPECT_EQ(detector().sink("a", "send", {"gray"}).sink("b", "send", {"gray"}).resolve().sinks.size(), 3U);
}

TEST(ResolveGraph, PlacesAStageTypesOwnComplaint) {
  EXPECT_EQ(detector().stage("a", "shrink", {"gray"}, {{"width", "5"}, {"max_side", "5"}}).error(),
            R"(graph.yaml:4: stage "a": give width or max_side, not both)");
}

TEST(ResolveGraph, NeverPrintsValuesFromTheEnvironment) {
  ToyGraph wrong_type = detector().stage("a", "secret", {"gray"});
  wrong_type.spec.stages.back().type.unexpanded = "${WORD}";
  EXPECT_THAT(wrong_type.error(), HasSubstr(R"(unknown type "${WORD}")"));

  ToyGraph wrong_input = detector().stage("a", "shrink", {"previous(secret)"});
  wrong_input.spec.stages.back().inputs[0].unexpanded = "${WORD}";
  EXPECT_THAT(wrong_input.error(), HasSubstr(R"(unknown input "${WORD}")"));
}

}  // namespace
}  // namespace skysift
