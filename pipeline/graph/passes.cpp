#include "pipeline/graph/passes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/graph/look_ahead.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

auto later_passes(const Graph& graph) {
  return std::span(graph.passes).subspan(1);
}

/// Finds each stage's pass, and refuses a stage whose inputs cannot be brought together in one.
class PassFinder {
 public:
  PassFinder(Graph& graph, std::span<const NodeSpec> nodes) : graph_(graph), nodes_(nodes) {}

  void assign(std::size_t index) {
    Graph::Stage& stage = graph_.stages[index];
    if (stage.type->look_ahead) {
      check_directed(stage);
      connect(stage);
      stage.pass = graph_.passes.size();
      stage.history = 0;
      graph_.passes.push_back({{}, index});
      return;
    }
    stage.history = 0;
    for (const Graph::Input& input : stage.inputs) {
      stage.pass = std::max(stage.pass, producer(input).pass);
      stage.history = std::max(stage.history, producer(input).history + (input.previous ? 1 : 0));
    }
    for (const Graph::Input& input : stage.inputs) {
      check_reachable(stage, producer(input));
    }
  }

 private:
  [[nodiscard]] const Graph::Stage& producer(const Graph::Input& input) const {
    return graph_.stages[input.stage];
  }

  /// The name of the stage that opens the pass in which `stage` runs.
  [[nodiscard]] std::string opener(const Graph::Stage& stage) const {
    return in_quotes(graph_.stages[graph_.passes[stage.pass].directed].name);
  }

  [[noreturn]] void refuse_stage(const Graph::Stage& stage, const std::string& cause) const {
    const auto node = std::ranges::find(nodes_, stage.name, [](const NodeSpec& it) { return it.name.value; });
    refuse(node != nodes_.end() ? node->name.origin : "the graph", node_label("stage", stage.name), cause);
  }

  void check_directed(const Graph::Stage& stage) const {
    for (const Graph::Input& input : stage.inputs) {
      const Graph::Stage& source = producer(input);
      if (source.pass > 0) {
        refuse_stage(stage, fmt::format("input {} comes by way of {}, and {} cannot follow another stage "
                                        "that looks ahead",
                                        in_quotes(source.name), opener(source), stage.type->name));
      }
      if (input.previous) {
        refuse_stage(stage, fmt::format("{} takes no previous() as an input", stage.type->name));
      }
    }
    if (const Graph::Stage& picture = producer(stage.inputs.front()); picture.history > 0) {
      refuse_stage(stage, fmt::format("input {} rests on previous(), but {} needs a picture that is made "
                                      "from one frame alone",
                                      in_quotes(picture.name), stage.type->name));
    }
  }

  void connect(Graph::Stage& stage) const {
    try {
      const std::vector<Graph::Input> further = stage.type->look_ahead->connect(stage, graph_.stages);
      stage.inputs.insert(stage.inputs.end(), further.begin(), further.end());
    } catch (const Error& error) {
      refuse_stage(stage, error.what());
    }
  }

  void check_reachable(const Graph::Stage& stage, const Graph::Stage& source) const {
    if (source.pass == stage.pass) {
      return;
    }
    if (source.pass > 0) {
      refuse_stage(stage, fmt::format("its inputs come by way of both {} and {}, which each let frames "
                                      "through in their own time",
                                      opener(source), opener(stage)));
    }
    if (source.history > 0) {
      refuse_stage(stage, fmt::format("it runs later than input {0}, on the frames that {1} lets through, "
                                      "and {0} rests on previous(); compute it from {1} instead",
                                      in_quotes(source.name), opener(stage)));
    }
  }

  Graph& graph_;
  std::span<const NodeSpec> nodes_;
};

/// Lists the stages anew, each in every pass that needs it.
class PassBuilder {
 public:
  explicit PassBuilder(Graph& graph) : graph_(graph), written_(std::exchange(graph.stages, {})) {
    for (const Graph::Sink& sink : graph.sinks) {
      for (const std::size_t stage : sink.stages) {
        require(stage, written_[stage].pass);
      }
    }
  }

  void build() {
    for (auto& [place, index] : placed_) {
      const auto [pass, written] = place;
      if (pass > 0 && graph_.stages.back().pass == 0) {
        add_gauges();
      }
      index = add_copy(written, pass);
    }
    for (Graph::Pass& pass : std::span(graph_.passes).subspan(1)) {
      pass.directed = placed_.at({written_[pass.directed].pass, pass.directed});
    }
    for (Graph::Sink& sink : graph_.sinks) {
      for (std::size_t& stage : sink.stages) {
        stage = placed_.at({written_[stage].pass, stage});
      }
    }
  }

 private:
  static std::size_t pass_of_input(const Graph::Stage& stage, std::size_t slot, std::size_t pass) {
    return stage.type->look_ahead && slot > 0 ? 0 : pass;
  }

  void require(std::size_t index, std::size_t pass) {
    const Graph::Stage& stage = written_[index];
    if (placed_.try_emplace({pass, index}).second) {
      for (std::size_t slot = 0; slot < stage.inputs.size(); ++slot) {
        require(stage.inputs[slot].stage, pass_of_input(stage, slot, pass));
      }
    }
  }

  std::size_t add_copy(std::size_t index, std::size_t pass) {
    Graph::Stage stage = written_[index];
    for (std::size_t slot = 0; slot < stage.inputs.size(); ++slot) {
      stage.inputs[slot].stage = placed_.at({pass_of_input(stage, slot, pass), stage.inputs[slot].stage});
    }
    if (gauges_.contains(index)) {
      stage.inputs.push_back({gauges_.at(index)});
    }
    stage.pass = pass;
    return add(std::move(stage));
  }

  /// They end the first pass.
  void add_gauges() {
    for (const Graph::Pass& pass : later_passes(graph_)) {
      const Graph::Stage& stage = written_[pass.directed];
      if (const std::optional<StageType>& gauge = stage.type->look_ahead->gauge) {
        gauges_[pass.directed] = add_unwritten(stage.name + "." + gauge->name, *gauge, {{luma()}});
      }
    }
  }

  /// The frame's luma in the first pass.
  std::size_t luma() {
    const StageType& type = graph_.catalog->frame_luma;
    for (const std::size_t index : graph_.passes.front().stages) {
      if (graph_.stages[index].type == &type && graph_.stages[index].kind == kGrayImage) {
        return index;
      }
    }
    return add_unwritten("frame", type, {});
  }

  std::size_t add_unwritten(const std::string& name, const StageType& type,
                            std::vector<Graph::Input> inputs) {
    return add({name, &type, Options(type.options, {}, name), std::move(inputs), type.output.value()});
  }

  std::size_t add(Graph::Stage stage) {
    graph_.passes[stage.pass].stages.push_back(graph_.stages.size());
    graph_.stages.push_back(std::move(stage));
    return graph_.stages.size() - 1;
  }

  Graph& graph_;
  const std::vector<Graph::Stage> written_;
  /// From a pass and an index into `written_` to the new index.
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> placed_;
  std::map<std::size_t, std::size_t> gauges_;  ///< By the index into `written_` of the stage that reads each.
};

}  // namespace

void split_into_passes(Graph& graph, std::span<const NodeSpec> nodes) {
  graph.passes.resize(1);
  PassFinder finder(graph, nodes);
  for (std::size_t index = 0; index < graph.stages.size(); ++index) {
    finder.assign(index);
  }
  PassBuilder(graph).build();
}

bool stills_skip_first_pass(const Graph& graph) {
  const auto keeps_stills = [&](const Graph::Pass& pass) {
    return graph.stages[pass.directed].type->look_ahead->keeps_stills;
  };
  const auto takes_first_pass = [&](const Graph::Sink& sink) {
    return std::ranges::any_of(sink.stages, [&](std::size_t stage) { return graph.stages[stage].pass == 0; });
  };
  return std::ranges::all_of(later_passes(graph), keeps_stills) &&
         std::ranges::none_of(graph.sinks, takes_first_pass);
}

int held_frames(const Graph& graph, double frame_rate) {
  int frames = 0;
  for (const Graph::Pass& pass : later_passes(graph)) {
    const Graph::Stage& stage = graph.stages[pass.directed];
    frames += stage.type->look_ahead->held_frames(stage.options, frame_rate);
  }
  return frames;
}

int camera_burst(const Graph& graph, std::size_t stage) {
  constexpr double kFastCameraRate = 60;
  return graph.stages[stage].pass > 0 ? held_frames(graph, kFastCameraRate) : 0;
}

}  // namespace skysift
