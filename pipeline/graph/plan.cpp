#include "pipeline/graph/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/core/error.h"
#include "pipeline/graph/pass_on.h"

namespace skysift {
namespace {

void place_output(StagePlan& planned, const Placement& input) {
  Placement& output = planned.output.placement;
  output.window = input.window.part(planned.window);
  if (output.size == Size{}) {  // It is no image.
    output.size = input.size;
  }
}

StagePlan plan_stage(const Graph& graph, const Graph::Stage& stage, const Plan& earlier, Device& device) {
  std::vector<Port> inputs;
  std::vector<std::string> names;
  for (const Graph::Input& input : stage.inputs) {
    inputs.push_back(earlier.steps[input.stage].stage.output);
    names.push_back(graph.stages[input.stage].name);
  }
  try {
    StagePlan planned = stage.type->plan({stage.options, inputs, earlier.format, device, names});
    if (!inputs.empty()) {
      place_output(planned, inputs.front().placement);
    }
    return planned;
  } catch (const Error& error) {
    throw Error(fmt::format("stage \"{}\": {}", stage.name, error.what()));
  }
}

void check_sink(const Graph& graph, const Graph::Sink& sink, const Plan& plan) {
  try {
    if (sink.type->check_plan) {
      sink.type->check_plan(graph, sink.stages, plan);
    }
  } catch (const Error& error) {
    throw Error(fmt::format("sink \"{}\": {}", sink.name, error.what()));
  }
}

/// Gives a step's output a place in `layout`, unless it has one there.
void reserve(std::optional<std::size_t>& offset, const Plan::Step& step, BlockLayout& layout) {
  if (!offset) {
    offset = layout.add(step.stage.output.bytes());
  }
}

/// The stages whose outputs go to a sink or to a director.
std::vector<std::size_t> read_by_host(const Graph& graph) {
  std::vector<std::size_t> stages;
  for (const Graph::Sink& sink : graph.sinks) {
    stages.insert(stages.end(), sink.stages.begin(), sink.stages.end());
  }
  for (const Graph::Stage& stage : graph.stages) {
    for (const Graph::Input& input : stage.inputs) {
      if (graph.stages[input.stage].pass != stage.pass) {
        stages.push_back(input.stage);
      }
    }
  }
  return stages;
}

/// Where a stage's input lies, if the stage only passes it on.
std::optional<std::size_t> place_of_same_input(const Graph::Stage& stage, const Plan::Step& step,
                                               const Plan& plan) {
  if (step.stage.enqueue.target<PassOn>() == nullptr) {
    return std::nullopt;
  }
  const Graph::Input& input = stage.inputs.front();
  const Plan::Step& source = plan.steps[input.stage];
  return !input.previous && source.pass == step.pass ? std::optional(source.output) : std::nullopt;
}

/// Finds places for the planned steps of the next pass.
void lay_out_pass(const Graph& graph, const DeviceLimits& limits, Plan& plan) {
  const std::size_t number = plan.passes.size();
  Plan::Pass& pass = plan.passes.emplace_back();
  BlockLayout arena;
  for (const std::size_t index : graph.passes[number].stages) {
    Plan::Step& step = plan.steps[index];
    const std::optional<std::size_t> shared = place_of_same_input(graph.stages[index], step, plan);
    step.output = shared ? *shared : arena.add(step.stage.output.bytes());
    pass.scratch_bytes =
        std::max(pass.scratch_bytes, round_up(step.stage.scratch_bytes, BlockLayout::kAlignment));
    for (const Graph::Input& input : graph.stages[index].inputs) {
      if (input.previous) {
        reserve(plan.steps[input.stage].previous, plan.steps[input.stage], arena);
      }
    }
  }
  pass.scratch = arena.add(pass.scratch_bytes);

  BlockLayout staging;
  for (const std::size_t index : read_by_host(graph)) {
    if (Plan::Step& step = plan.steps[index]; step.pass == number) {
      reserve(step.download, step, staging);
    }
  }

  const std::size_t useful = useful_batch_frames(plan.format.stored);
  const std::size_t fitting = std::min(limits.batch_bytes / limits.batches_in_flight / arena.size(), useful);
  pass.batch_frames =
      static_cast<int>(std::clamp<std::size_t>(fitting, 1, std::min(limits.batch_frames, kMaxBatchFrames)));
  plan.arena_bytes = std::max(plan.arena_bytes, arena.size() * pass.batch_frames);
  plan.staging_bytes = std::max(plan.staging_bytes, staging.size() * pass.batch_frames);
}

}  // namespace

std::size_t useful_batch_frames(Size size) {
  constexpr std::size_t kPixels = 16'600'000;
  constexpr std::size_t kFewest = 8;
  return std::max(kPixels / std::max<std::size_t>(size.area(), 1), kFewest);
}

Plan make_plan(const Graph& graph, const PictureFormat& format, Device& device) {
  Plan plan;
  plan.format = format;
  for (const Graph::Stage& stage : graph.stages) {
    plan.steps.push_back({plan_stage(graph, stage, plan, device), 0, std::nullopt, std::nullopt, stage.pass});
  }
  for (const Graph::Sink& sink : graph.sinks) {
    check_sink(graph, sink, plan);
  }
  while (plan.passes.size() < graph.passes.size()) {
    lay_out_pass(graph, device.limits(), plan);
  }
  return plan;
}

}  // namespace skysift
