#include "pipeline/graph/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/core/yuv_planes.h"
#include "pipeline/graph/kinds.h"
#include "pipeline/graph/node_checks.h"
#include "pipeline/graph/passes.h"
#include "pipeline/graph/wiring.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

std::vector<SourceSpec> resolve_sources(const std::vector<NodeSpec>& nodes) {
  check_names(nodes, "source");
  std::vector<SourceSpec> sources;
  std::ranges::transform(nodes, std::back_inserter(sources), resolve_source);
  return sources;
}

void check_kind(const SinkType& type, const Graph::Stage& producer, const Text& input,
                std::string_view owner) {
  if (!type.takes.empty() && std::ranges::count(type.takes, producer.kind) == 0) {
    refuse(input.origin, owner, wrong_kind(producer, type.name, type.takes));
  }
}

/// The sink's `stages` are indices into the wiring.
Graph::Sink resolve_sink(const NodeSpec& node, std::span<const SinkType> types, const Wiring& wiring) {
  const std::string owner = node_label("sink", node.name.value);
  Graph::Sink sink;
  sink.name = node.name.value;
  sink.type = &find_type(types, node, "sink");
  sink.options = Options(sink.type->options, node, owner);
  if (node.inputs.empty()) {
    refuse(node.name.origin, owner, "input is missing, expected a stage's name or a list of them");
  }
  if (sink.type->has_one_input && node.inputs.size() > 1) {
    refuse(node.inputs[1].origin, owner,
           fmt::format("{} takes 1 input; add another sink for each further one", sink.type->name));
  }
  sink.server = resolve_url(node, owner);
  try {
    if (sink.type->check) {
      sink.type->check(sink.options);
    }
  } catch (const Error& error) {
    refuse(node.name.origin, owner, error.what());
  }
  for (const Text& text : node.inputs) {
    const Graph::Input input = wiring.find_input(text, kColorImage, owner);
    if (input.previous) {
      refuse(text.origin, owner, "previous() is for the inputs of stages only");
    }
    if (std::ranges::count(sink.stages, input.stage) > 0) {
      refuse(text.origin, owner, fmt::format("input {} is listed twice", in_quotes(text.shown())));
    }
    check_kind(*sink.type, wiring.stages()[input.stage], text, owner);
    sink.stages.push_back(input.stage);
  }
  sink.written = sink.stages;
  return sink;
}

std::vector<Graph::Sink> resolve_sinks(const GraphSpec& spec, std::span<const SinkType> types,
                                       const Wiring& wiring) {
  if (spec.sinks.empty()) {
    refuse(spec.origin, "the graph has no sinks, so its results would go nowhere");
  }
  check_names(spec.sinks, "sink");
  std::vector<Graph::Sink> sinks;
  for (const NodeSpec& node : spec.sinks) {
    Graph::Sink sink = resolve_sink(node, types, wiring);
    const auto twin = std::ranges::find(sinks, sink.type, &Graph::Sink::type);
    if (sink.type->one_per_graph && twin != sinks.end()) {
      refuse(node.name.origin, node_label("sink", sink.name),
             fmt::format("a graph takes only one sink of type {}; add these inputs to sink {}",
                         sink.type->name, in_quotes(twin->name)));
    }
    sinks.push_back(std::move(sink));
  }
  return sinks;
}

/// Gives the sinks the stages that they ask for, and points them at those.
void add_stages_in_front(const GraphSpec& spec, std::vector<Graph::Sink>& sinks, Wiring& wiring) {
  for (std::size_t index = 0; index < sinks.size(); ++index) {
    Graph::Sink& sink = sinks[index];
    if (!sink.type->stages_in_front) {
      continue;
    }
    for (std::size_t& stage : sink.stages) {
      std::vector<StageInFront> wishes;
      try {
        wishes = sink.type->stages_in_front(sink.options, wiring.stages()[stage].kind);
      } catch (const Error& error) {
        refuse(spec.sinks[index].name.origin, node_label("sink", sink.name),
               fmt::format("input {}: {}", in_quotes(wiring.stages()[stage].name), error.what()));
      }
      for (const StageInFront& wish : wishes) {
        stage = wiring.add_in_front(spec.sinks[index], wish, stage);
      }
    }
  }
}

/// For each stage of the wiring, whether its output reaches a sink.
std::vector<bool> find_needed(const Wiring& wiring, const std::vector<Graph::Sink>& sinks) {
  std::vector<bool> needed(wiring.stages().size());
  for (const Graph::Sink& sink : sinks) {
    for (const std::size_t index : sink.stages) {
      needed[index] = true;
    }
  }
  for (auto index = wiring.order().rbegin(); index != wiring.order().rend(); ++index) {
    if (needed[*index]) {
      for (const Graph::Input& input : wiring.stages()[*index].inputs) {
        needed[input.stage] = true;
      }
    }
  }
  return needed;
}

/// Copies the needed stages into the graph in running order, and points the sinks at the copies.
void add_needed_stages(const Wiring& wiring, Graph& graph) {
  const std::vector<bool> needed = find_needed(wiring, graph.sinks);
  std::vector<std::size_t> new_index(needed.size());
  for (const std::size_t index : wiring.order()) {
    Graph::Stage stage = wiring.stages()[index];
    if (needed[index]) {
      for (Graph::Input& input : stage.inputs) {
        input.stage = new_index[input.stage];
      }
      new_index[index] = graph.stages.size();
      graph.stages.push_back(std::move(stage));
    } else if (index >= Wiring::kFirstWritten) {
      graph.unused.push_back(stage.name);
    }
  }
  for (Graph::Sink& sink : graph.sinks) {
    for (std::size_t& index : sink.stages) {
      index = new_index[index];
    }
  }
  graph.needs_color = std::ranges::any_of(graph.stages, [](const Graph::Stage& stage) {
    return stage.inputs.empty() && stage.kind != kGrayImage && stage.kind != kGray16Image;
  });
  graph.needs_depth = std::ranges::any_of(graph.stages, [](const Graph::Stage& stage) {
    const bool copies_planes = stage.inputs.empty() && stage.kind == kYuvPlanes;
    return stage.kind == kGray16Image ||
           (copies_planes && (stage.options.flag("lossless") || stage.options.text("bits") != "8"));
  });
}

void check_sink_inputs(const GraphSpec& spec, const Graph& graph) {
  for (std::size_t index = 0; index < graph.sinks.size(); ++index) {
    const Graph::Sink& sink = graph.sinks[index];
    try {
      if (sink.type->check_inputs) {
        sink.type->check_inputs(graph, sink.stages);
      }
    } catch (const Error& error) {
      refuse(spec.sinks[index].name.origin, node_label("sink", sink.name), error.what());
    }
  }
}

}  // namespace

Graph resolve_graph(const GraphSpec& spec, const StageCatalog& stages, std::span<const SinkType> sinks) {
  Graph graph;
  graph.catalog = &stages;
  graph.sources = resolve_sources(spec.sources);
  Wiring wiring(spec.stages, stages);
  graph.sinks = resolve_sinks(spec, sinks, wiring);
  graph.written.assign(wiring.stages().begin(), wiring.stages().end());
  add_stages_in_front(spec, graph.sinks, wiring);
  add_needed_stages(wiring, graph);
  split_into_passes(graph, spec.stages);
  check_sink_inputs(spec, graph);
  return graph;
}

}  // namespace skysift
