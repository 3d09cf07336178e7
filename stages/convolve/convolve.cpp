#include "stages/convolve/convolve.h"

#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/graph/kinds.h"
#include "stages/common/image_bytes.h"
#include "stages/convolve/filters.h"

namespace skysift {
namespace {

constexpr int kDefaultBox = 3;

std::vector<FilterWeights> filters_of(const Options& options) {
  if (options.has("box") && options.has("kernel")) {
    throw Error("give either box or kernel");
  }
  if (options.has("kernel")) {
    return filters_for(options.table("kernel"));
  }
  return {box_filter(options.has("box") ? options.integer("box") : kDefaultBox)};
}

Kind float_kind(Kind image) {
  return image == kGrayImage || image == kFloatGrayImage ? kFloatGrayImage : kFloatColorImage;
}

StagePlan plan_convolve(const PlanContext& context, const Kernels& kernels) {
  const Port& input = context.inputs[0];
  const Kind kind = float_kind(input.kind());
  const int channels = kind == kFloatGrayImage ? 1 : 3;
  const Port output = Port::plane(kind, "image", kFloat32, input.image_size(), channels);
  const Size elements{input.image_size().width * channels, input.image_size().height};
  const std::vector<FilterWeights> filters = filters_of(context.options);

  const auto enqueue = [&kernels, filters, channels, elements](const Batch& batch, Queue& queue) {
    const PortData& in = batch.inputs[0];
    Convolve pass{};
    pass.channels = channels;
    if (in.port->kind() == batch.output.port->kind()) {
      pass.floats = {in.array<const float>(0), elements, elements.width};
    } else {
      pass.bytes = image_bytes(in).read_only();
    }
    for (const FilterWeights& filter : filters) {
      const bool is_last = &filter == &filters.back();
      pass.out = {is_last ? batch.output.array<float>(0) : batch.scratch.at<float>(0), elements,
                  elements.width};
      pass.filter = filter;
      kernels.launch(pass, batch.frames, queue);
      pass.bytes = {};
      pass.floats = pass.out.read_only();
    }
  };
  return {output, filters.size() > 1 ? output.bytes() : 0, enqueue};
}

}  // namespace

StageType Convolve::describe(const Kernels& kernels) {
  return {
      .name = "convolve",
      .summary = "An image filtered with a box or any kernel, as floats with black at 0 and white at 1",
      .inputs = {{kGrayImage, kColorImage, kFloatGrayImage, kFloatColorImage}},
      .output = kFloatGrayImage,
      .arrays = "image float32 (H, W), or (H, W, 3) from colour",
      .options =
          {
              {"box", IntegerRange{2, kMaxBlockedTaps}, "",
               "The side of a window to average; 3 without a kernel"},
              {"kernel", NumberTable{kMaxFilterSide}, "",
               "Weights, applied as written: not flipped or normalised"},
          },
      .fidelity = Fidelity::kKeepsGeometry,
      .plan = [&kernels](const PlanContext& context) { return plan_convolve(context, kernels); },
      .check = filters_of,
      .output_for = [](const Options& /*options*/,
                       std::span<const Kind> inputs) { return float_kind(inputs[0]); },
  };
}

}  // namespace skysift
