#include "stages/scale_space/dog.h"

#include <vector>

#include "stages/scale_space/octaves.h"

namespace skysift {
namespace {

View<float> stacked_layers(const PortData& data, std::size_t octave) {
  const std::vector<std::size_t>& shape = data.port->arrays()[octave].shape;
  const Size size{static_cast<int>(shape[2]), static_cast<int>(shape[0] * shape[1])};
  return {data.array<float>(octave), size, size.width};
}

StagePlan plan_dog(const PlanContext& context, const Kernels& kernels) {
  std::vector<ArraySpec> arrays = context.inputs[0].arrays();
  for (ArraySpec& array : arrays) {
    --array.shape[0];
  }
  const auto enqueue = [&kernels, rectify = context.options.flag("rectify")](const Batch& batch,
                                                                             Queue& queue) {
    for (std::size_t octave = 0; octave < batch.output.port->arrays().size(); ++octave) {
      const View<const float> in = stacked_layers(batch.inputs[0], octave).read_only();
      const View<float> out = stacked_layers(batch.output, octave);
      kernels.launch(Dog{in, out, in.size.height - out.size.height, rectify}, batch.frames, queue);
    }
  };
  return {.output = Port(kDifferences, arrays), .enqueue = enqueue};
}

}  // namespace

StageType Dog::describe(const Kernels& kernels) {
  return {
      .name = "dog",
      .summary = "The differences of neighbouring layers in each octave",
      .inputs = {{kOctaves}},
      .output = kDifferences,
      .arrays = "octave0, octave1, ... float32 (intervals + 2, H, W)",
      .options = {{"rectify", Flag{}, "false", "Replace negative values with 0"}},
      .plan = [&kernels](const PlanContext& context) { return plan_dog(context, kernels); },
  };
}

}  // namespace skysift
