#include "library/callers_graph.h"

#include <algorithm>

#include "config/load_graph.h"
#include "config/overrides.h"
#include "config/parse_yaml.h"
#include "config/read_spec.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

GraphSpec read_graph(const PipelineSettings& settings) {
  if (settings.graph.empty() == settings.yaml.empty()) {
    throw UsageError("give either graph or yaml");
  }
  if (settings.yaml.empty()) {
    return load_graph(settings.graph, settings.overrides);
  }
  const YamlInput text{.name = "yaml", .bytes = settings.yaml};
  YamlValue graph = parse_yaml(text);
  apply_overrides(settings.overrides, graph);
  return read_spec(graph, text.name);
}

std::vector<Text> wanted_outputs(const PipelineSettings& settings, const GraphSpec& spec) {
  std::vector<Text> outputs;
  for (const std::string& name : settings.outputs) {
    outputs.push_back({name, "outputs"});
  }
  if (!outputs.empty()) {
    return outputs;
  }
  for (const NodeSpec& sink : spec.sinks) {
    for (const Text& input : sink.inputs) {
      if (std::ranges::count(outputs, input.value, &Text::value) == 0) {
        outputs.push_back(input);
      }
    }
  }
  if (outputs.empty()) {
    refuse(spec.origin, "the graph has no sinks, so outputs must name the stages that are wanted");
  }
  return outputs;
}

}  // namespace

Graph resolve_callers_graph(const PipelineSettings& settings, const StageCatalog& catalog) {
  static const SinkType kCaller{
      .name = "caller", .summary = {}, .options = {}, .open = {}, .hands_out_storage = true};
  GraphSpec spec = read_graph(settings);
  const Text name{kCaller.name, "outputs"};
  spec.sinks = {{name, name, wanted_outputs(settings, spec), {}}};
  spec.sources.clear();
  return resolve_graph(spec, catalog, {&kCaller, 1});
}

}  // namespace skysift
