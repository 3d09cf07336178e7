#include "pipeline/run/arena.h"

#include <vector>

namespace skysift {

PortData Arena::at(std::size_t stage, std::size_t offset) const {
  const Port& port = plan.steps[stage].stage.output;
  return {&port, {memory + offset * capacity, port.bytes()}};
}

void Arena::enqueue(std::size_t stage, std::span<const std::byte* const> pictures,
                    std::span<const SourceState> states, std::span<const Direction> directions,
                    Queue& queue) const {
  const Plan::Step& step = plan.steps[stage];
  std::vector<PortData> inputs;
  for (const Graph::Input& input : graph.stages[stage].inputs) {
    if (plan.steps[input.stage].pass == step.pass) {
      inputs.push_back(input.previous ? previous(input.stage) : output(input.stage));
    }
  }
  const Plan::Pass& pass = plan.passes[step.pass];
  const Batch batch{.frames = static_cast<int>(pictures.size()),
                    .pictures = pictures,
                    .inputs = inputs,
                    .output = output(stage),
                    .scratch = {memory + pass.scratch * capacity, pass.scratch_bytes},
                    .states = states,
                    .directions = directions};
  step.stage.enqueue(batch, queue);
}

}  // namespace skysift
