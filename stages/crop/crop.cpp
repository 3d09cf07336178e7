#include "stages/crop/crop.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/core/error.h"
#include "pipeline/graph/kinds.h"
#include "stages/common/image_bytes.h"

namespace skysift {
namespace {

struct Rectangle {
  int x, y;
  Size size;
};

Rectangle half_of(Size whole, const std::string& half) {
  const bool is_across = half == "left" || half == "right";
  if ((is_across ? whole.width : whole.height) % 2 != 0) {
    throw Error(fmt::format("a picture of {}x{} has no two halves of one size, since its {} is odd",
                            whole.width, whole.height, is_across ? "width" : "height"));
  }
  const Size size = is_across ? Size{whole.width / 2, whole.height} : Size{whole.width, whole.height / 2};
  return {half == "right" ? size.width : 0, half == "bottom" ? size.height : 0, size};
}

Rectangle window_in(Size whole, const Options& options) {
  const int x = options.integer("x");
  const int y = options.integer("y");
  const Size size{options.has("width") ? options.integer("width") : std::max(whole.width - x, 1),
                  options.has("height") ? options.integer("height") : std::max(whole.height - y, 1)};
  if (x + size.width > whole.width || y + size.height > whole.height) {
    throw Error(fmt::format("a window of {}x{} at ({}, {}) does not fit in a picture of {}x{}", size.width,
                            size.height, x, y, whole.width, whole.height));
  }
  return {x, y, size};
}

void check_crop(const Options& options) {
  const bool has_window =
      options.integer("x") > 0 || options.integer("y") > 0 || options.has("width") || options.has("height");
  if (options.has("half") && has_window) {
    throw Error("give either half, or x, y, width and height");
  }
}

StagePlan plan_crop(const PlanContext& context, const Kernels& kernels) {
  const Options& options = context.options;
  const Port& input = context.inputs[0];
  const Size whole = input.image_size();
  const auto [x, y, size] =
      options.has("half") ? half_of(whole, options.text("half")) : window_in(whole, options);
  const auto enqueue = [&kernels, left = x * pixel_bytes_of(input), top = y](const Batch& batch,
                                                                             Queue& queue) {
    const Crop crop{image_bytes(batch.inputs[0]).read_only(), image_bytes(batch.output), left, top};
    kernels.launch(crop, batch.frames, queue);
  };
  const double columns = whole.width;
  const double rows = whole.height;
  return {.output = image_like(input, size),
          .enqueue = enqueue,
          .window = {x / columns, y / rows, size.width / columns, size.height / rows}};
}

}  // namespace

StageType Crop::describe(const Kernels& kernels) {
  return {
      .name = "crop",
      .summary = "A window of an image",
      .inputs = {{kGrayImage, kColorImage, kGray16Image, kGray32Image}},
      .output = std::nullopt,
      .arrays = "image uint8 (H, W) or (H, W, 3), or as deep as its input",
      .options =
          {
              {"x", IntegerRange{0, kMaxPictureSide - 1}, "0", "The first column"},
              {"y", IntegerRange{0, kMaxPictureSide - 1}, "0", "The first row"},
              {"width", IntegerRange{1, kMaxPictureSide}, "", "If unset, up to the right edge"},
              {"height", IntegerRange{1, kMaxPictureSide}, "", "If unset, down to the bottom edge"},
              {"half", Choice{{"left", "right", "top", "bottom"}}, "", "Instead of those: this half"},
          },
      .fidelity = Fidelity::kKeepsGeometry,
      .plan = [&kernels](const PlanContext& context) { return plan_crop(context, kernels); },
      .check = check_crop,
  };
}

}  // namespace skysift
