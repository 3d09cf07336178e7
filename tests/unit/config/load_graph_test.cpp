#include "config/load_graph.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "config/graph_limits.h"
#include "tests/unit/config/graph_file.h"
#include "tests/unit/graph/usage_error.h"

namespace skysift {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::vector<std::string> outline_of(const std::string& yaml) {
  return outline(GraphFile(yaml).load());
}

std::string error_in(const std::string& yaml) {
  return GraphFile(yaml).error();
}

std::string error_loading(const std::string& name) {
  return usage_error_of([&] { return load_graph(name, {}); });
}

std::string repeated(const std::string& text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) {
    all += text;
  }
  return all;
}

TEST(LoadGraph, ReadsNodesWithTheirLines) {
  const GraphFile file(R"(sources:
  flights: {path: /data}
stages:
  pairs:
    type: match
    input:
      - previous(points)
      - points
    ratio: "0.7"
sinks:
  live: {type: zeromq, input: pairs}
)");
  const GraphSpec spec = file.load();
  ASSERT_THAT(outline(spec),
              ElementsAre("flights=() path=/data", "pairs=match(previous(points),points) ratio=0.7",
                          "live=zeromq(pairs)"));
  const NodeSpec& pairs = spec.stages[0];
  EXPECT_EQ(spec.origin, "graph.yaml");
  EXPECT_EQ(pairs.name.origin, "graph.yaml:4");
  EXPECT_EQ(pairs.type.origin, "graph.yaml:5");
  EXPECT_EQ(pairs.inputs[1].origin, "graph.yaml:8");
  EXPECT_EQ(pairs.settings[0].value.origin, "graph.yaml:9");
}

TEST(LoadGraph, ReadsFilesAsPeopleSaveThem) {
  for (const char* yaml :
       {"\xEF\xBB\xBFstages:\n  a:\n    type: b\n", "stages:\r\n  a:\r\n    type: b\r\n",
        "\n\nstages:  \n\n  a:  # why\n    type: b  \n\n\n", "stages:\n  a:\n    type: b",
        "---\nsources:\nstages: {a: {type: 'b'}}\n...\n", R"({"stages": {"a": {"type": "b"}}})"}) {
    EXPECT_THAT(outline_of(yaml), ElementsAre("a=b()")) << yaml;
  }
  EXPECT_THAT(error_in("\xEF\xBB\xBF\r\nstages:\r\n\r\n  a: 5\r\n"), StartsWith("graph.yaml:4: "));
}

TEST(LoadGraph, FollowsAliasesAndMergeKeys) {
  EXPECT_THAT(
      outline_of("stages:\n  a: &base {type: sift, edge: 5}\n  b: *base\n  c: {<<: *base, edge: 7}\n"),
      ElementsAre("a=sift() edge=5", "b=sift() edge=5", "c=sift() edge=7"));
  EXPECT_THAT(error_in("stages:\n  a: {<<: 5}\n"), HasSubstr("<< takes a map"));
}

TEST(LoadGraph, RefusesWhatYamlWouldHide) {
  EXPECT_EQ(error_in("stages:\n  a: {}\n  'a': {}\n"),
            R"(graph.yaml:3: duplicate key "a"; it is also at graph.yaml:2)");
  EXPECT_THAT(error_in("stages:\n  a: {edge: 1, edge: 2}\n"), HasSubstr(R"(duplicate key "edge")"));
  EXPECT_THAT(error_in("stages: {}\n---\nsinks: {}\n"), StartsWith("graph.yaml:2: a second YAML document"));
  EXPECT_THAT(error_in("stages: !include other.yaml\n"), HasSubstr("YAML tags are not supported"));
}

TEST(LoadGraph, NamesAWrongShape) {
  const std::map<std::string, std::string> causes{
      {"", "graph.yaml: the graph is empty"},
      {"# nothing\n", "graph.yaml: the graph is empty"},
      {"hello", "graph.yaml:1: the graph is a single value"},
      {"stage: {}", R"(graph.yaml:1: unknown section "stage"; did you mean "stages"?)"},
      {"stages:\n  - type: sift\n", "graph.yaml:2: stages is a list, expected a map"},
      {"sources:\n  a: /data\n", R"(source "a": it is a single value, expected a map such as {path: PATH})"},
      {"stages:\n  a:\n    edge:\n\n    type: b\n", R"(graph.yaml:3: stage "a": "edge" is empty)"},
      {"stages: {a: {edge: {b: 1}}}", R"("edge" is a map, expected a single value)"},
      {"stages: {a: {input: {b: c}}}", "input is a map, expected a name or a list of names"},
      {"stages: {a: {input: [[b]]}}", "an input is a list"},
      {"stages: {a: {inputs: [b, c]}}", R"(unknown key "inputs"; did you mean "input"?)"},
      {"stages: {a: {type:sift}}", R"(a space is missing after "type:")"},
      {"stages: {[a]: {}}", "a key is a list"},
  };
  for (const auto& [yaml, cause] : causes) {
    EXPECT_THAT(error_in(yaml), HasSubstr(cause)) << yaml;
  }
}

TEST(LoadGraph, PlacesSyntaxErrors) {
  EXPECT_THAT(error_in("stages:\n  a: {type: b]\n"), StartsWith("graph.yaml:2: this is not valid YAML"));
  EXPECT_THAT(error_in("stages:\n\ta: {type: b}\n"), HasSubstr("indent with spaces"));
  EXPECT_THAT(error_in("sources:\n  a: {path: ${HOME}/x}\n"), HasSubstr("needs quotes"));
  EXPECT_THAT(error_in("sources:\n  a:\n    path: '/data\nsinks: {}\n\n"), HasSubstr("is not closed"));
  EXPECT_THAT(error_in(R"(sources: {a: {path: "C:\data"}})"), HasSubstr("single quotes"));
  EXPECT_THAT(error_in("stages:\n  a:\n    type: b\n   input: c\n"), HasSubstr("check the indentation"));
}

TEST(LoadGraph, TakesSourcePathsRelativeToTheFile) {
  const GraphFile file("sources: {near: {path: day1}, far: {path: /data}}");
  std::filesystem::create_directory("jobs");
  std::filesystem::rename("graph.yaml", "jobs/graph.yaml");
  const std::vector<std::string> overrides{"sources.typed.path=day2"};
  EXPECT_THAT(outline(load_graph("jobs/graph.yaml", overrides)),
              ElementsAre("near=() path=jobs/day1", "far=() path=/data", "typed=() path=day2"));
}

TEST(LoadGraph, FillsInTheEnvironment) {
  setenv("SKYSIFT_TEST_WORD", "a: #${X}", 1);
  const GraphSpec spec = GraphFile("sinks:\n  s:\n    bind: <${SKYSIFT_TEST_WORD}> $5 $${HOME}\n").load();
  const Text& bind = spec.sinks.at(0).settings.at(0).value;
  EXPECT_EQ(bind.value, "<a: #${X}> $5 ${HOME}");
  EXPECT_EQ(bind.shown(), "<${SKYSIFT_TEST_WORD}> $5 $${HOME}");
}

TEST(LoadGraph, RefusesUnsetAndMalformedVariables) {
  setenv("SKYSIFT_TEST_WORD", "secret", 1);
  EXPECT_EQ(error_in("sinks:\n  s:\n    bind: ${SKYSIFT_TEST_WORD}${SKYSIFT_TEST_UNSET}\n"),
            R"(graph.yaml:3: sink "s": the environment variable SKYSIFT_TEST_UNSET is not set)");
  for (const std::string value : {"${", "${}", "${HOME", "${HOME:-x}", "${SKYSIFT_TEST_WORD}${a b}"}) {
    EXPECT_THAT(error_in("sinks: {s: {bind: '" + value + "'}}"),
                AllOf(HasSubstr("expected ${NAME}"), Not(HasSubstr("secret"))));
  }
}

TEST(LoadGraph, LimitsTheFileSize) {
  std::string yaml = "stages: {a: {type: b}}\n";
  yaml.resize(kMaxGraphBytes, '#');
  EXPECT_THAT(outline_of(yaml), ElementsAre("a=b()"));
  EXPECT_THAT(error_in(yaml + "#"), HasSubstr("past the limit of 256 KiB"));
  EXPECT_THAT(error_loading("/dev/zero"), HasSubstr("past the limit of 256 KiB"));
}

TEST(LoadGraph, LimitsTheNumberOfNodes) {
  std::string yaml = "stages:\n";
  for (std::size_t i = 0; i < kMaxStages; ++i) {
    yaml += "  s" + std::to_string(i) + ": {type: b}\n";
  }
  EXPECT_EQ(outline_of(yaml).size(), kMaxStages);
  EXPECT_EQ(error_in(yaml + "  last: {type: b}\n"), "graph.yaml:1: 257 stages are past the limit of 256");
}

TEST(LoadGraph, LimitsNesting) {
  EXPECT_THAT(error_in(repeated("[", 100'000)), HasSubstr("limit of 16 levels"));
  EXPECT_THAT(error_in(repeated("- ", 100'000)), HasSubstr("limit of 16 levels"));
  EXPECT_THAT(error_in("a: &a [[[[[[[[[[1]]]]]]]]]]\nb: [[[[[[[[[[*a]]]]]]]]]]"),
              HasSubstr("limit of 16 levels"));
  EXPECT_THAT(error_in("stages: &self {a: *self}"), HasSubstr("an alias is inside the value"));
}

TEST(LoadGraph, LimitsWhatAliasesExpandTo) {
  std::string yaml = "- &0 x\n";
  for (int level = 1; level < 10; ++level) {
    yaml +=
        "- &" + std::to_string(level) + " [" + repeated("*" + std::to_string(level - 1) + ", ", 10) + "]\n";
  }
  EXPECT_THAT(error_in(yaml), HasSubstr("limit of 50000 values"));
  EXPECT_THAT(error_in("- &long " + repeated("x", 100'000) + repeated("\n- *long", 1000)),
              HasSubstr("1024 KiB of text"));
}

TEST(ShippedGraphs, AllLoad) {
  EXPECT_THAT(shipped_graph_names(), testing::Contains("features"));
  for (const std::string& name : shipped_graph_names()) {
    EXPECT_EQ(error_loading(name), "no error");
  }
}

TEST(ShippedGraphs, AreNotShadowedByFilesOrFolders) {
  const auto is_shipped =
      ElementsAre("gray=grayscale(frame)", "features=sift(gray)", "archive=record(features)");
  const GraphFile file("stages: {a: {type: b}}");
  std::filesystem::create_directory("features");
  EXPECT_THAT(outline(load_graph("features", {})), is_shipped);

  std::filesystem::remove("features");
  std::filesystem::rename("graph.yaml", "features");
  EXPECT_THAT(outline(load_graph("features", {})), is_shipped);
  EXPECT_THAT(outline(load_graph("./features", {})), ElementsAre("a=b()"));
}

TEST(LoadGraph, ExplainsWhatIsNoGraph) {
  const GraphFile file("");
  std::ofstream("DJI_0042.MP4") << "video";
  EXPECT_THAT(error_loading("DJI_0042.MP4"), HasSubstr("the graph comes first"));
  EXPECT_THAT(error_loading("."), HasSubstr("a folder is not a graph"));
  EXPECT_THAT(error_loading("rtsp://user:secret@camera.invalid/live"),
              AllOf(HasSubstr("a URL is not a graph"), Not(HasSubstr("secret"))));
  EXPECT_THAT(error_loading("featurs"), HasSubstr(R"(did you mean "features"?)"));
  EXPECT_EQ(error_loading("jobs/a.yaml"), "jobs/a.yaml: cannot read the graph: No such file or directory");
}

}  // namespace
}  // namespace skysift
