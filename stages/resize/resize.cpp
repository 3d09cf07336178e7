#include "stages/resize/resize.h"

#include <algorithm>
#include <cmath>

#include "pipeline/core/error.h"
#include "pipeline/graph/pass_on.h"
#include "stages/common/image_bytes.h"

namespace skysift {
namespace {

int scaled(int side, int numerator, int denominator) {
  return std::max(1, static_cast<int>(std::lround(static_cast<double>(side) * numerator / denominator)));
}

Size target_size(const Options& options, Size in) {
  if (options.has("max_side")) {
    const int longest = std::max(in.width, in.height);
    const int wanted = std::min(options.integer("max_side"), longest);
    return {scaled(in.width, wanted, longest), scaled(in.height, wanted, longest)};
  }
  if (!options.has("height")) {
    return {options.integer("width"), scaled(in.height, options.integer("width"), in.width)};
  }
  if (!options.has("width")) {
    return {scaled(in.width, options.integer("height"), in.height), options.integer("height")};
  }
  return {options.integer("width"), options.integer("height")};
}

void check_resize(const Options& options) {
  if (options.has("max_side") == (options.has("width") || options.has("height"))) {
    throw Error("give either max_side, or width or height or both");
  }
}

StagePlan plan_resize(const PlanContext& context, const Kernels& kernels) {
  const Port& input = context.inputs[0];
  const Port output = Port::image(input.kind(), target_size(context.options, input.image_size()));
  if (output.image_size() == input.image_size()) {
    return {.output = output, .enqueue = PassOn{}};
  }
  const Resizer resizer(context.device, input.image_size(), output.image_size(), channels_of(input));
  const auto enqueue = [&kernels, resizer](const Batch& batch, Queue& queue) {
    const View<const std::uint8_t> in = image_bytes(batch.inputs[0]).read_only();
    kernels.launch(resizer.operation(in, image_bytes(batch.output), batch.scratch), batch.frames, queue);
  };
  return {output, resizer.scratch_bytes(), enqueue};
}

}  // namespace

Resizer::Resizer(Device& device, Size from, Size to, int channels)
    : vertical_(AxisTables::vertical(device, from.height, to.height)),
      horizontal_(AxisTables::horizontal(device, from.width, to.width, channels)),
      between_{from.width * channels, to.height} {}

std::size_t Resizer::scratch_bytes() const {
  return operation({}, {}, {}).is_wide() ? between_.area() * sizeof(float) : 0;
}

Resize Resizer::operation(View<const std::uint8_t> in, View<std::uint8_t> out,
                          Strided<std::byte> scratch) const {
  return {in, {scratch.at<float>(0), between_, between_.width}, out, vertical_.view(), horizontal_.view()};
}

StageType Resize::describe(const Kernels& kernels) {
  const IntegerRange side{1, kMaxPictureSide};
  return {
      .name = "resize",
      .summary = "An image at another size, anti-aliased",
      .inputs = {{kGrayImage, kColorImage}},
      .output = std::nullopt,
      .arrays = "image uint8 (H, W) or (H, W, 3)",
      .options =
          {
              {"width", side, "", "If only the height is set, the width keeps the proportions"},
              {"height", side, "", "If only the width is set, the height keeps the proportions"},
              {"max_side", side, "", "Shrinks until the longer side fits; never enlarges"},
          },
      .fidelity = Fidelity::kKeepsGeometry,
      .plan = [&kernels](const PlanContext& context) { return plan_resize(context, kernels); },
      .check = check_resize,
  };
}

}  // namespace skysift
