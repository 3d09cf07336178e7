#include "tests/unit/graph/toy_graph.h"

#include "pipeline/core/error.h"
#include "tests/unit/graph/usage_error.h"

namespace skysift {
namespace {

constexpr Kind kPoints{"points"};
constexpr Kind kPairs{"pairs"};

StageType stage_type(const std::string& name, std::vector<std::vector<Kind>> inputs,
                     std::optional<Kind> output) {
  StageType type;
  type.name = name;
  type.inputs = std::move(inputs);
  type.output = output;
  return type;
}

StageCatalog make_stage_catalog() {
  StageType grayscale = stage_type("grayscale", {{kGrayImage, kColorImage}}, kGrayImage);
  grayscale.frame_as = kGrayImage;

  StageType shrink = stage_type("shrink", {{kGrayImage, kColorImage}}, std::nullopt);
  shrink.options = {{"width", IntegerRange{1, 99}, "", ""}, {"max_side", IntegerRange{1, 99}, "", ""}};
  shrink.check = [](const Options& options) {
    if (options.has("width") && options.has("max_side")) {
      throw Error("give width or max_side, not both");
    }
  };

  return {.types = {grayscale, shrink, stage_type("detect", {{kGrayImage}}, kPoints),
                    stage_type("pair", {{kPoints}, {kPoints}}, kPairs),
                    stage_type("blend", {{kGrayImage}, {kGrayImage}}, kGrayImage)},
          .frame_luma = stage_type("luma", {}, kGrayImage),
          .frame_color = stage_type("color", {}, kColorImage)};
}

std::vector<SinkType> make_sink_catalog() {
  SinkType store;
  store.name = "store";
  store.one_per_graph = true;
  SinkType send;
  send.name = "send";
  send.options = {{"bind", AnyText{}, "here", ""}};
  return {store, send};
}

}  // namespace

ToyGraph& ToyGraph::source(const std::string& name, const Settings& settings) {
  spec.sources.push_back(next_line(name, "", {}, settings));
  return *this;
}

ToyGraph& ToyGraph::stage(const std::string& name, const std::string& type, const Names& inputs,
                          const Settings& settings) {
  spec.stages.push_back(next_line(name, type, inputs, settings));
  return *this;
}

ToyGraph& ToyGraph::sink(const std::string& name, const std::string& type, const Names& inputs,
                         const Settings& settings) {
  spec.sinks.push_back(next_line(name, type, inputs, settings));
  return *this;
}

Graph ToyGraph::resolve() const {
  static const StageCatalog stages = make_stage_catalog();
  static const std::vector<SinkType> sinks = make_sink_catalog();
  return resolve_graph(spec, stages, sinks);
}

std::string ToyGraph::error() const {
  return usage_error_of([&] { return resolve(); });
}

NodeSpec ToyGraph::next_line(const std::string& name, const std::string& type, const Names& inputs,
                             const Settings& settings) {
  const std::string origin = "graph.yaml:" + std::to_string(++line_);
  NodeSpec node{.name = {name, origin}, .type = {type, origin}, .inputs = {}, .settings = {}};
  for (const std::string& input : inputs) {
    node.inputs.push_back({input, origin});
  }
  for (const auto& [key, value] : settings) {
    node.settings.push_back({{key, origin}, {value, origin}});
  }
  return node;
}

ToyGraph::Names stage_names(const Graph& graph) {
  ToyGraph::Names names;
  for (const Graph::Stage& stage : graph.stages) {
    names.push_back(stage.name);
  }
  return names;
}

}  // namespace skysift
