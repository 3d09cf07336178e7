#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "tests/unit/graph/toy_graph.h"

namespace skysift {
namespace {

constexpr unsigned kSeeds = 300;

/// A random graph without cycles, written in random order, and what is known of it by construction.
struct RandomGraph {
  struct Node {
    ToyGraph::Names inputs;
    std::set<std::string> upstream;  ///< Itself included.
    int history = 0;
  };

  explicit RandomGraph(unsigned seed) : random(seed) {
    const std::size_t count = 2 + random() % 30;
    while (names.size() < count) {
      add_node();
    }
    const std::string output = names.back();
    needed = nodes[output].upstream;
    std::shuffle(names.begin(), names.end(), random);
    for (const std::string& name : names) {
      written.stage(name, name == "gray" ? "grayscale" : "blend", nodes[name].inputs);
    }
    written.sink("out", "send", {output});
  }

  void add_node() {
    const std::string name = "stage" + std::to_string(names.size());
    Node& node = nodes[name];
    node.upstream.insert(name);
    while (node.inputs.size() < 2) {
      const std::string& input = names[random() % names.size()];
      const bool previous = random() % 4 == 0;
      node.inputs.push_back(previous ? "previous(" + input + ")" : input);
      node.upstream.insert(nodes[input].upstream.begin(), nodes[input].upstream.end());
      node.history = std::max(node.history, nodes[input].history + (previous ? 1 : 0));
    }
    names.push_back(name);
  }

  std::mt19937 random;
  ToyGraph::Names names{"gray"};
  std::map<std::string, Node> nodes{{"frame", {{}, {"frame"}}}, {"gray", {{"frame"}, {"frame", "gray"}}}};
  std::set<std::string> needed;
  ToyGraph written;
};

ToyGraph::Names input_names(const Graph& graph, const Graph::Stage& stage) {
  ToyGraph::Names names;
  for (const Graph::Input& input : stage.inputs) {
    const std::string& name = graph.stages.at(input.stage).name;
    names.push_back(input.previous ? "previous(" + name + ")" : name);
  }
  return names;
}

TEST(StageOrder, PutsInputsFirstAndKeepsEveryEdge) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const RandomGraph truth(seed);
    const Graph graph = truth.written.resolve();

    ASSERT_THAT(stage_names(graph), testing::UnorderedElementsAreArray(truth.needed));
    ASSERT_EQ(graph.stages.size() + graph.unused.size(), truth.nodes.size());
    ASSERT_THAT(graph.sinks.at(0).stages, testing::ElementsAre(graph.stages.size() - 1));
    for (std::size_t index = 0; index < graph.stages.size(); ++index) {
      const Graph::Stage& stage = graph.stages[index];
      ASSERT_EQ(input_names(graph, stage), truth.nodes.at(stage.name).inputs);
      ASSERT_EQ(stage.history, truth.nodes.at(stage.name).history);
      for (const Graph::Input& input : stage.inputs) {
        ASSERT_LT(input.stage, index);
      }
    }
  }
}

TEST(StageOrder, KeepsAnOrderThatIsRightAlready) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    RandomGraph truth(seed);
    const ToyGraph::Names order = stage_names(truth.written.resolve());
    const auto place = [&](const NodeSpec& node) { return std::ranges::find(order, node.name.value); };
    std::ranges::sort(truth.written.spec.stages, {}, place);
    ASSERT_EQ(stage_names(truth.written.resolve()), order) << "seed " << seed;
  }
}

TEST(StageOrder, FindsAnyEdgeThatClosesACycle) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    RandomGraph truth(seed);
    NodeSpec& downstream = truth.written.spec.stages[truth.random() % truth.names.size()];
    const std::set<std::string>& upstream = truth.nodes.at(downstream.name.value).upstream;
    const auto is_upstream = [&](const NodeSpec& node) { return upstream.contains(node.name.value); };
    std::ranges::find_if(truth.written.spec.stages, is_upstream)->inputs[0] = downstream.name;
    ASSERT_THAT(truth.written.error(), testing::HasSubstr("form a cycle")) << "seed " << seed;
  }
}

}  // namespace
}  // namespace skysift
