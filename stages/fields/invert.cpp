#include "stages/fields/invert.h"

#include "stages/fields/invert_scratch.h"
#include "stages/fields/planning.h"

namespace skysift {
namespace {

StagePlan plan_invert(const PlanContext& context, const Kernels& kernels) {
  const Options& options = context.options;
  if (context.inputs.size() > 1) {
    require_same_size_or_origin(context, "field", "prior");
  }
  const Size from = context.inputs[0].image_size();
  const Port output = field_port(kOffsets, size_from_options(options, from));
  InvertField placed{};
  placed.in_origin = origin_of(options, "field");
  placed.prior_origin = origin_of(options, "prior");
  placed.out_origin = origin_of(options, "target");
  const auto enqueue = [&kernels, placed](const Batch& batch, Queue& queue) {
    InvertField invert = placed;
    invert.in = batch.inputs[0].image<const FieldVector>();
    if (batch.inputs.size() > 1) {
      invert.prior = batch.inputs[1].image<const FieldVector>();
    }
    invert.out = batch.output.image<FieldVector>();
    invert.scratch = batch.scratch;
    kernels.launch(invert, batch.frames, queue);
  };
  return {output, InvertScratch(from, output.image_size()).bytes, enqueue};
}

}  // namespace

std::vector<StageType> InvertField::describe(const Kernels& kernels) {
  const IntegerRange side{1, kMaxPictureSide};
  const std::vector<OptionSpec> options = with_origins(
      {{"width", side, "", "Of the result; the field's if unset"}, {"height", side, "", "Likewise"}},
      {{"field", "the field"}, {"target", "the result"}});
  const auto plan = [&kernels](const PlanContext& context) { return plan_invert(context, kernels); };
  return {
      {
          .name = "invert",
          .summary = "The offsets that lead back; invalid where no vector lands",
          .inputs = {{kOffsets}},
          .output = kOffsets,
          .arrays = kOffsetsArray,
          .options = options,
          .plan = plan,
      },
      {
          .name = "invert_with_prior",
          .summary =
              "Like invert, but where a vector lands on a valid one of the second field, that is taken",
          .inputs = {{kOffsets}, {kOffsets}},
          .output = kOffsets,
          .arrays = kOffsetsArray,
          .options = with_origins(options, {{"prior", "the second field"}}),
          .plan = plan,
      },
  };
}

}  // namespace skysift
