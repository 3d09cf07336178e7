#include "stages/crop/crop.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/core/error.h"
#include "stages/common/image_bytes.h"

namespace skysift {
namespace {

StagePlan plan_crop(const PlanContext& context, const Kernels& kernels) {
  const Options& options = context.options;
  const Port& input = context.inputs[0];
  const Size whole = input.image_size();
  const int x = options.integer("x");
  const int y = options.integer("y");
  const Size size{options.has("width") ? options.integer("width") : std::max(whole.width - x, 1),
                  options.has("height") ? options.integer("height") : std::max(whole.height - y, 1)};
  if (x + size.width > whole.width || y + size.height > whole.height) {
    throw Error(fmt::format("a window of {}x{} at ({}, {}) does not fit in a picture of {}x{}", size.width,
                            size.height, x, y, whole.width, whole.height));
  }
  const auto enqueue = [&kernels, left = x * channels_of(input), y](const Batch& batch, Queue& queue) {
    const Crop crop{image_bytes(batch.inputs[0]).read_only(), image_bytes(batch.output), left, y};
    kernels.launch(crop, batch.frames, queue);
  };
  const double columns = whole.width;
  const double rows = whole.height;
  return {.output = Port::image(input.kind(), size),
          .enqueue = enqueue,
          .window = {x / columns, y / rows, size.width / columns, size.height / rows}};
}

}  // namespace

StageType Crop::describe(const Kernels& kernels) {
  return {
      .name = "crop",
      .summary = "A window of an image",
      .inputs = {{kGrayImage, kColorImage}},
      .output = std::nullopt,
      .arrays = "image uint8 (H, W) or (H, W, 3)",
      .options =
          {
              {"x", IntegerRange{0, kMaxPictureSide - 1}, "0", "The first column"},
              {"y", IntegerRange{0, kMaxPictureSide - 1}, "0", "The first row"},
              {"width", IntegerRange{1, kMaxPictureSide}, "", "If unset, up to the right edge"},
              {"height", IntegerRange{1, kMaxPictureSide}, "", "If unset, down to the bottom edge"},
          },
      .plan = [&kernels](const PlanContext& context) { return plan_crop(context, kernels); },
  };
}

}  // namespace skysift
