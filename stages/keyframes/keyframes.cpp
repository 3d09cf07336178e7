#include "stages/keyframes/keyframes.h"

#include "pipeline/graph/kinds.h"
#include "stages/keyframes/chooser.h"

namespace skysift {
namespace {

constexpr Kind kSurvey{"survey"};

StageType describe_survey(const Kernels& kernels) {
  const auto enqueue = [&kernels](const Batch& batch, Queue& queue) {
    const SurveyCells op{batch.inputs[0].image<const std::uint8_t>(),
                         batch.output.array<SurveyCells::Cell>(0)};
    kernels.launch(op, batch.frames, queue);
  };
  const ArraySpec cells{
      "cells",
      kUint32,
      {SurveyCells::kGrid.height, SurveyCells::kGrid.width, sizeof(SurveyCells::Cell) / kUint32.bytes}};
  return {
      .name = "survey",
      .summary = "Brightness and detail, cell by cell",
      .inputs = {{kGrayImage}},
      .output = kSurvey,
      .arrays = "cells uint32",
      .plan =
          [=](const PlanContext& /*context*/) {
            return StagePlan{.output = Port(kSurvey, {cells}), .enqueue = enqueue};
          },
  };
}

std::unique_ptr<Director> make_chooser(const Options& options, std::span<const Port> inputs) {
  return std::make_unique<keyframes::Chooser>(motion::CameraMotion(inputs[0].placement, inputs[1].placement),
                                              options.number("overlap"));
}

StagePlan plan_keyframes(const PlanContext& context) {
  const auto enqueue = [](const Batch& batch, Queue& queue) {
    queue.copy(batch.output.memory[0], batch.inputs[0].memory[0], batch.frames * batch.output.port->bytes());
  };
  return {.output = context.inputs[0], .enqueue = enqueue};
}

}  // namespace

StageType SurveyCells::describe(const Kernels& kernels) {
  const LookAhead look_ahead{
      .direct = make_chooser,
      .held_frames = [](const Options& /*options*/, double /*frame_rate*/) { return 1; },
      .connect = motion::connect_matches,
      .gauge = describe_survey(kernels),
      .keeps_stills = true};
  return {
      .name = "keyframes",
      .summary = "The sharpest frames that cover a flight, and every still. Later stages run on these alone",
      .inputs = {{kColorImage, kGrayImage}, {kMotion}},
      .output = std::nullopt,
      .arrays = "image uint8 (H, W) or (H, W, 3)",
      .options = {{"overlap", NumberRange{0.1, 0.99}, "0.8",
                   "The least share of a keyframe that the next one shows too"}},
      .fidelity = Fidelity::kKeepsPixels,
      .plan = plan_keyframes,
      .look_ahead = std::make_shared<const LookAhead>(look_ahead),
  };
}

}  // namespace skysift
