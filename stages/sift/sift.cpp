#include "stages/sift/sift.h"

#include <algorithm>
#include <cmath>

#include "pipeline/graph/feature_ports.h"
#include "stages/scale_space/gaussian.h"
#include "stages/scale_space/octaves.h"
#include "stages/sift/orient.h"

namespace skysift {
namespace {

constexpr int kPitchAlignment = 16;

/// The densest pattern that survives the blur has about one peak in 30 pixels, and photos one in 100 or more.
/// Finer ones leak through faintly, so a lower contrast than the default needs room for all that can be: no
/// two peaks touch.
std::size_t pixels_per_candidate(float contrast) {
  return contrast >= 0.0005F ? 16 : 2;
}

sift::PatchWeights patch_weights() {
  constexpr double kCentre = (sift::kGradientSide - 1) / 2.0;
  sift::PatchWeights weights{};
  for (int i = 0; i < sift::kGradientSide; ++i) {
    weights.orientation[i] =
        static_cast<float>(bell((i - kCentre) * sift::kOrientationSpacing, sift::kOrientationWindow));
  }
  // A gradient is shared between the two nearest cells, under a Gaussian of half the descriptor's width.
  for (int cell = 0; cell < sift::kCellsPerSide; ++cell) {
    for (int i = 0; i < sift::kCellReach; ++i) {
      const double share = 1 - std::abs(i - (sift::kCellReach - 1) / 2.0) / sift::kCellStep;
      const double cells_from_centre = (cell * sift::kCellStep + i - kCentre) / sift::kCellStep;
      weights.cell[cell][i] = static_cast<float>(share * bell(cells_from_centre, sift::kCellsPerSide / 2.0));
    }
  }
  return weights;
}

/// Sets the octaves and the capacity for candidates.
void lay_out_octaves(Sift& op, Size input, BlockLayout& scratch) {
  // A doubled picture keeps the input's pixels at its even positions, so that nothing shifts.
  Size size = op.upscale ? Size{2 * input.width - 1, 2 * input.height - 1} : input;
  float pixel_size = op.upscale ? 0.5F : 1.0F;
  std::size_t pixels = 0;
  while (op.octave_count < sift::kMaxOctaves && std::min(size.width, size.height) >= kMinOctaveSide) {
    const Size padded{round_up(size.width, kPitchAlignment), size.height};
    op.octaves[op.octave_count] = {
        .size = size,
        .pitch = padded.width,
        .pixel_size = pixel_size,
        .first_place = static_cast<std::uint32_t>(pixels * sift::kIntervals),
        .base_offset = scratch.add(op.octave_count == 0 ? 0 : padded.area() * sizeof(float)),
        .layers_offset = scratch.add(padded.area() * sizeof(std::uint16_t) * sift::kIntervals),
    };
    ++op.octave_count;
    pixels += size.area();
    size = next_octave_size(size);
    pixel_size *= 2;
  }
  op.capacity = static_cast<int>(pixels / pixels_per_candidate(op.contrast) + 64);
}

StagePlan plan_sift(const PlanContext& context, const Kernels& kernels) {
  const Options& options = context.options;
  const Size input = context.inputs[0].image_size();
  const double edge = options.number("edge");
  const bool is_small = input.area() < options.number("upscale_below") * 1e6;

  Sift planned{};
  planned.max_keypoints = options.integer("max_keypoints");
  planned.contrast = static_cast<float>(options.number("contrast"));
  planned.edge_limit = static_cast<float>((edge + 1) * (edge + 1) / edge);
  planned.upscale = options.text("upscale") == "auto" ? is_small : options.text("upscale") == "true";
  planned.patch_weights = patch_weights();

  BlockLayout scratch;
  lay_out_octaves(planned, input, scratch);
  const std::size_t tally = scratch.add(sizeof(sift::Tally));
  const std::size_t candidates = scratch.add(sizeof(sift::Candidate) * planned.capacity);
  const std::size_t ranked = scratch.add(sizeof(sift::Ranked) * planned.capacity);
  const std::size_t selected = scratch.add(sizeof(sift::Candidate) * planned.max_keypoints);
  const std::size_t directions = scratch.add(sizeof(sift::Directions) * planned.max_keypoints);
  const std::size_t keypoints = scratch.add(sizeof(sift::Keypoint) * planned.max_keypoints);

  const auto enqueue = [=, &kernels](const Batch& batch, Queue& queue) {
    Sift op = planned;
    op.gray = batch.inputs[0].image<const std::uint8_t>();
    op.count = batch.output.length();
    op.xy = batch.output.array<float>(0);
    op.scale = batch.output.array<float>(1);
    op.angle = batch.output.array<float>(2);
    op.response = batch.output.array<float>(3);
    op.descriptors = batch.output.array<std::uint8_t>(4);
    op.scratch = batch.scratch;
    op.tally = batch.scratch.at<sift::Tally>(tally);
    op.candidates = batch.scratch.at<sift::Candidate>(candidates);
    op.ranked = batch.scratch.at<sift::Ranked>(ranked);
    op.selected = batch.scratch.at<sift::Candidate>(selected);
    op.directions = batch.scratch.at<sift::Directions>(directions);
    op.keypoints = batch.scratch.at<sift::Keypoint>(keypoints);
    kernels.launch(op, batch.frames, queue);
  };
  return {features_port(planned.max_keypoints), scratch.size(), enqueue};
}

}  // namespace

StageType Sift::describe(const Kernels& kernels) {
  return {
      .name = "sift",
      .summary = "SIFT keypoints with RootSIFT descriptors, best first",
      .inputs = {{kGrayImage}},
      .output = kFeatures,
      .arrays = "xy float32 (N, 2); scale, angle, response float32 (N); descriptors uint8 (N, 128)",
      .options =
          {
              {"max_keypoints", IntegerRange{1, 262144}, "4096", "The most that a frame gives"},
              {"upscale", Choice{{"auto", "true", "false"}}, "auto",
               "Double the picture first, to find finer keypoints; auto goes by upscale_below"},
              {"upscale_below", NumberRange{0, 250}, "1",
               "The megapixels under which auto doubles a picture"},
              {"contrast", NumberRange{1e-5, 1}, "0.0005",
               "The least response of a keypoint, where black to white is 1"},
              {"edge", NumberRange{1, 1000}, "10", "The largest ratio of a keypoint's two curvatures"},
          },
      .fidelity = Fidelity::kKeepsGeometry,
      .plan = [&kernels](const PlanContext& context) { return plan_sift(context, kernels); },
  };
}

}  // namespace skysift
