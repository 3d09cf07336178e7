#include "stages/fields/masks.h"

#include "stages/fields/planning.h"

namespace skysift {
namespace {

template <class Pixel>
MaskPixels<Pixel> masked_pixels(const Batch& batch) {
  return {batch.inputs[0].image<const Pixel>(), batch.inputs[1].image<const FieldVector>(),
          batch.output.image<Pixel>()};
}

StagePlan plan_mask_image(const PlanContext& context, const Kernels& kernels) {
  context.require_same_size(0, 1);
  const auto enqueue = [&kernels](const Batch& batch, Queue& queue) {
    if (batch.output.port->kind() == kGrayImage) {
      kernels.launch(MaskGrayImage{masked_pixels<std::uint8_t>(batch)}, batch.frames, queue);
    } else {
      kernels.launch(MaskColorImage{masked_pixels<Rgb>(batch)}, batch.frames, queue);
    }
  };
  return {.output = Port::image(context.inputs[0].kind(), context.inputs[0].image_size()),
          .enqueue = enqueue};
}

StagePlan plan_mask_flow(const PlanContext& context, const Kernels& kernels) {
  context.require_same_size(0, 1);
  const auto enqueue = [&kernels](const Batch& batch, Queue& queue) {
    const MaskField mask{batch.inputs[0].image<const FieldVector>(),
                         batch.inputs[1].image<const std::uint8_t>(), batch.output.image<FieldVector>()};
    kernels.launch(mask, batch.frames, queue);
  };
  return {.output = field_port(context.inputs[0].kind(), context.inputs[0].image_size()), .enqueue = enqueue};
}

StagePlan plan_valid_mask(const PlanContext& context, const Kernels& kernels) {
  const auto enqueue = [&kernels](const Batch& batch, Queue& queue) {
    const ValidMask mask{batch.inputs[0].image<const FieldVector>(), batch.output.image<std::uint8_t>()};
    kernels.launch(mask, batch.frames, queue);
  };
  return {.output = Port::image(kGrayImage, context.inputs[0].image_size()), .enqueue = enqueue};
}

}  // namespace

StageType MaskGrayImage::describe(const Kernels& kernels) {
  return {
      .name = "mask_image",
      .summary = "An image, black where a field is invalid",
      .inputs = {{kGrayImage, kColorImage}, {kOffsets, kCoordinates}},
      .output = std::nullopt,
      .arrays = "image uint8 (H, W) or (H, W, 3)",
      .fidelity = Fidelity::kKeepsGeometry,
      .plan = [&kernels](const PlanContext& context) { return plan_mask_image(context, kernels); },
  };
}

StageType MaskField::describe(const Kernels& kernels) {
  return {
      .name = "mask_flow",
      .summary = "A field, invalid where a gray image is 0",
      .inputs = {{kOffsets, kCoordinates}, {kGrayImage}},
      .output = std::nullopt,
      .arrays = kEitherFieldArray,
      .plan = [&kernels](const PlanContext& context) { return plan_mask_flow(context, kernels); },
  };
}

StageType ValidMask::describe(const Kernels& kernels) {
  return {
      .name = "valid_mask",
      .summary = "A gray image that is 255 where a field is valid, and 0 elsewhere",
      .inputs = {{kOffsets, kCoordinates}},
      .output = kGrayImage,
      .arrays = "image uint8 (H, W)",
      .plan = [&kernels](const PlanContext& context) { return plan_valid_mask(context, kernels); },
  };
}

}  // namespace skysift
