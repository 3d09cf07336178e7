#include "stages/grayscale/grayscale.h"

#include "pipeline/graph/bits_option.h"
#include "pipeline/graph/kinds.h"
#include "stages/common/image_bytes.h"
#include "stages/grayscale/gray_depth.h"

namespace skysift {
namespace {

Port gray_port(const Options& options, Size size) {
  switch (bits_of(options)) {
    case 16:
      return Port::plane(kGray16Image, "image", kUint16, size);
    case 32:
      return Port::plane(kGray32Image, "image", kUint32, size);
    default:
      return Port::image(kGrayImage, size);
  }
}

template <class Level>
void change_depth(const Batch& batch, const Kernels& kernels, Queue& queue) {
  const PortData& in = batch.inputs[0];
  kernels.launch(ChangeGrayDepth<Level>{in.array<const std::byte>(0), pixel_bytes_of(*in.port),
                                        batch.output.image<Level>()},
                 batch.frames, queue);
}

void enqueue_gray(const Batch& batch, const Kernels& kernels, Queue& queue) {
  const PortData& in = batch.inputs[0];
  const Kind wanted = batch.output.port->kind();
  if (in.port->kind() == wanted) {
    queue.copy(batch.output.memory[0], in.memory[0], batch.frames * in.port->bytes());
  } else if (wanted == kGray16Image) {
    change_depth<std::uint16_t>(batch, kernels, queue);
  } else if (wanted == kGray32Image) {
    change_depth<std::uint32_t>(batch, kernels, queue);
  } else if (in.port->kind() == kGray16Image) {
    change_depth<std::uint8_t>(batch, kernels, queue);
  } else {
    kernels.launch(Grayscale{in.image<const Rgb>(), batch.output.image<std::uint8_t>()}, batch.frames, queue);
  }
}

}  // namespace

StageType Grayscale::describe(const Kernels& kernels) {
  const auto enqueue = [&kernels](const Batch& batch, Queue& queue) { enqueue_gray(batch, kernels, queue); };
  return {
      .name = "grayscale",
      .summary = "The luma of a frame in full range, or the gray of a colour image",
      .inputs = {{kColorImage, kGrayImage, kGray16Image}},
      .output = kGrayImage,
      .arrays = "image uint8 (H, W), or uint16 or uint32",
      .options = {bits_option()},
      .fidelity = Fidelity::kKeepsGeometry,
      .plan =
          [enqueue](const PlanContext& context) {
            return StagePlan{.output = gray_port(context.options, context.inputs[0].image_size()),
                             .enqueue = enqueue};
          },
      .frame_as = kGrayImage,
      .output_for =
          [](const Options& options, std::span<const Kind> /*inputs*/) {
            return gray_port(options, {1, 1}).kind();
          },
  };
}

}  // namespace skysift
