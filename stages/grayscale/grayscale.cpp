#include "stages/grayscale/grayscale.h"

namespace skysift {

StageType Grayscale::describe(const Kernels& kernels) {
  const auto enqueue = [&kernels](const Batch& batch, Queue& queue) {
    const PortData& in = batch.inputs[0];
    if (in.port->kind() == kGrayImage) {
      queue.copy(batch.output.memory[0], in.memory[0], batch.frames * in.port->bytes());
    } else {
      kernels.launch(Grayscale{in.image<const Rgb>(), batch.output.image<std::uint8_t>()}, batch.frames,
                     queue);
    }
  };
  return {
      .name = "grayscale",
      .summary = "The luma of a frame in full range, or the gray of a colour image",
      .inputs = {{kColorImage, kGrayImage}},
      .output = kGrayImage,
      .arrays = "image uint8 (H, W)",
      .plan =
          [enqueue](const PlanContext& context) {
            return StagePlan{.output = Port::image(kGrayImage, context.inputs[0].image_size()),
                             .enqueue = enqueue};
          },
      .frame_as = kGrayImage,
  };
}

}  // namespace skysift
