#include "stages/colorize/colorize.h"

#include <algorithm>
#include <cmath>

#include "pipeline/core/error.h"
#include "pipeline/graph/viewable.h"
#include "stages/common/image_bytes.h"

namespace skysift {
namespace {

constexpr double kLargestValue = 1e12;

bool is_float_image(Kind kind) {
  return kind == kFloatGrayImage || kind == kFloatColorImage;
}

bool is_vector_field(Kind kind) {
  return kind == kOffsets || kind == kCoordinates;
}

Quantity quantity_of(Kind kind) {
  if (kind == kGray16Image || kind == kGray32Image) {
    return kind == kGray16Image ? Quantity::kUint16 : Quantity::kUint32;
  }
  if (is_vector_field(kind)) {
    return kind == kOffsets ? Quantity::kOffset : Quantity::kCoordinate;
  }
  return kind == kDepth ? Quantity::kDepth : Quantity::kFloat;
}

/// The ends that the options or the kind settle, in the plane's own unit. The others are NaN.
ColorScale given_ends(const Options& options, Kind kind) {
  const auto end = [&](const char* name, float otherwise) {
    return options.has(name) ? static_cast<float>(options.number(name)) : otherwise;
  };
  const bool starts_at_zero = is_float_image(kind) || is_vector_field(kind);
  return {end("min", starts_at_zero ? 0 : NAN), end("max", is_float_image(kind) ? 1 : NAN)};
}

Kind output_kind(const Options& options, std::span<const Kind> inputs) {
  const Kind kind = inputs[0];
  const ColorScale ends = given_ends(options, kind);
  if (ends.high <= ends.low) {
    throw Error("max must be greater than min");
  }
  if (kind == kDepth && (ends.low <= 0 || ends.high <= 0)) {
    throw Error("min and max of a depth must be greater than 0");
  }
  return is_field(kind) || kind == kFloatColorImage ? kColorImage : kGrayImage;
}

MeasureScale plan_scale(const Port& input, const Options& options) {
  const Kind kind = input.kind();
  const ColorScale ends = given_ends(options, kind);
  MeasureScale op{};
  op.size = input.image_size();
  op.quantity = quantity_of(kind);
  op.fixed = kind == kDepth ? ColorScale{1 / ends.high, 1 / ends.low} : ends;
  op.least_span = kind == kDepth ? 1e-6F : 1;
  return op;
}

template <class Sample>
void enqueue_levels(const Batch& batch, const Kernels& kernels, Queue& queue) {
  const View<std::uint8_t> out = image_bytes(batch.output);
  const View<const Sample> in{batch.inputs[0].array<const Sample>(0), out.size, out.pitch};
  kernels.launch(LevelsToBytes<Sample>{in, out, batch.scratch.at<const ScaleToShare>(0)}, batch.frames,
                 queue);
}

void enqueue_colors(const Batch& batch, const Kernels& kernels, Queue& queue) {
  const PortData& in = batch.inputs[0];
  const Kind kind = in.port->kind();
  const auto scale = batch.scratch.at<const ScaleToShare>(0);
  if (is_vector_field(kind)) {
    const float origin = kind == kCoordinates ? 1 : 0;
    kernels.launch(Colorize{in.image<const FieldVector>(), batch.output.image<Rgb>(), scale, origin},
                   batch.frames, queue);
  } else if (is_field(kind)) {
    kernels.launch(DistanceToColor{in.image<const float>(), batch.output.image<Rgb>(), scale, kind == kDepth},
                   batch.frames, queue);
  } else if (is_float_image(kind)) {
    enqueue_levels<float>(batch, kernels, queue);
  } else if (kind == kGray16Image) {
    enqueue_levels<std::uint16_t>(batch, kernels, queue);
  } else {
    enqueue_levels<std::uint32_t>(batch, kernels, queue);
  }
}

StagePlan plan_colorize(const PlanContext& context, const Kernels& kernels) {
  const Port& input = context.inputs[0];
  const Kind kind = input.kind();
  const MeasureScale settled = plan_scale(input, context.options);
  const auto enqueue = [&kernels, settled](const Batch& batch, Queue& queue) {
    MeasureScale measure = settled;
    measure.in = batch.inputs[0].array<const std::byte>(0);
    measure.out = batch.scratch.at<ScaleToShare>(0);
    measure.end_keys = batch.scratch.at<std::uint32_t>(sizeof(ScaleToShare));
    std::ranges::copy(batch.states, measure.states);
    kernels.launch(measure, batch.frames, queue);
    enqueue_colors(batch, kernels, queue);
  };
  return {.output = Port::image(output_kind(context.options, {&kind, 1}), input.image_size()),
          .scratch_bytes = sizeof(ScaleToShare) + 2 * sizeof(std::uint32_t),
          .enqueue = enqueue,
          .state_bytes = settled.is_fixed() ? 0 : sizeof(MeasureScale::State)};
}

}  // namespace

StageType Colorize::describe(const Kernels& kernels) {
  const NumberRange any{-kLargestValue, kLargestValue};
  return {
      .name = "colorize",
      .summary = "An image to look at, of a field or of a float or deep image",
      .inputs = {colorized_kinds()},
      .output = kColorImage,
      .arrays = "image uint8 (H, W, 3), or (H, W) of a gray image",
      .options = {{"min", any, "", "The value at one end of the scale. Unset, it is 0 or follows the frames"},
                  {"max", any, "",
                   "The value at the other end; for a flow field, the length at full colour"}},
      .fidelity = Fidelity::kKeepsGeometry,
      .plan = [&kernels](const PlanContext& context) { return plan_colorize(context, kernels); },
      .output_for = output_kind,
  };
}

}  // namespace skysift
