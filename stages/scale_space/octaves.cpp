#include "stages/scale_space/octaves.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "pipeline/core/error.h"
#include "stages/scale_space/gaussian.h"

namespace skysift {
namespace {

constexpr int kBaseAlignment = 16;

/// The blur of each layer of an octave.
std::vector<LayerBlur> layer_blurs(const Options& options, bool first_octave) {
  const double sigma = options.number("sigma");
  const int intervals = options.integer("intervals");
  double present = 0;
  if (options.flag("compensate")) {
    present = first_octave ? options.number("input_sigma") : layer_scale(sigma, 0, intervals);
  }

  std::vector<LayerBlur> blurs(intervals + 3);
  for (int layer = 0; LayerBlur & op : blurs) {
    const double blur = blur_between(present, layer_scale(sigma, layer++, intervals));
    op.radius = gaussian_radius(blur, options.number("epsilon"));
    if (op.radius > kMaxBlurRadius) {
      throw Error(
          fmt::format("a layer needs a blur radius of {}, and the limit is {}: lower sigma, or raise "
                      "intervals or epsilon",
                      op.radius, kMaxBlurRadius));
    }
    gaussian_weights(blur, op.radius, op.weights);
  }
  return blurs;
}

void check_octaves(const Options& options) {
  if (options.flag("compensate") && options.number("input_sigma") >= options.number("sigma")) {
    throw Error("input_sigma must be less than sigma");
  }
  layer_blurs(options, /*first_octave=*/true);
}

View<float> base_view(const Batch& batch, Size size) {
  return {batch.scratch.at<float>(0), size, round_up(size.width, kBaseAlignment)};
}

View<float> layer_view(const Batch& batch, std::size_t octave, std::size_t layer, Size size) {
  return {batch.output.array<float>(octave).at<float>(layer * size.area() * sizeof(float)), size, size.width};
}

StagePlan plan_octaves(const PlanContext& context, const Kernels& kernels) {
  const Options& options = context.options;
  const std::size_t intervals = options.integer("intervals");
  const Size full = context.inputs[0].image_size();

  std::vector<Size> sizes;
  std::vector<ArraySpec> arrays;
  Size size = full;
  do {
    arrays.push_back(
        {fmt::format("octave{}", sizes.size()),
         kFloat32,
         {intervals + 3, static_cast<std::size_t>(size.height), static_cast<std::size_t>(size.width)}});
    sizes.push_back(size);
    size = next_octave_size(size);
  } while (std::ssize(sizes) < options.integer("octaves") &&
           std::min(size.width, size.height) >= kMinOctaveSide);

  const auto enqueue = [&kernels, sizes, intervals, first = layer_blurs(options, true),
                        later = layer_blurs(options, false)](const Batch& batch, Queue& queue) {
    for (std::size_t octave = 0; octave < sizes.size(); ++octave) {
      const View<float> base = base_view(batch, sizes[octave]);
      if (octave == 0) {
        kernels.launch(GrayToFloat{batch.inputs[0].image<const std::uint8_t>(), base}, batch.frames, queue);
      } else {
        const View<float> doubled_scale = layer_view(batch, octave - 1, intervals, sizes[octave - 1]);
        kernels.launch(Decimate{doubled_scale.read_only(), base}, batch.frames, queue);
      }
      const std::vector<LayerBlur>& blurs = octave == 0 ? first : later;
      for (std::size_t layer = 0; layer < blurs.size(); layer += Octaves::kMaxLayers) {
        const int count = std::min(Octaves::kMaxLayers, static_cast<int>(blurs.size() - layer));
        Octaves op{base.read_only(), layer_view(batch, octave, layer, sizes[octave]), count, {}};
        op.layers.size.height *= count;
        std::copy_n(&blurs[layer], count, op.blurs);
        kernels.launch(op, batch.frames, queue);
      }
    }
  };
  const Size padded{round_up(full.width, kBaseAlignment), full.height};
  return {Port(kOctaves, arrays), padded.area() * sizeof(float), enqueue};
}

}  // namespace

StageType Octaves::describe(const Kernels& kernels) {
  return {
      .name = "octaves",
      .summary = "The Gaussian scale space of a gray image, with values in [0, 1]",
      .inputs = {{kGrayImage}},
      .output = kOctaves,
      .arrays = "octave0, octave1, ... float32 (intervals + 3, H, W)",
      .options =
          {
              {"sigma", NumberRange{0.1, 20}, "1.6", "The scale of layer 0, in pixels"},
              {"intervals", IntegerRange{1, 16}, "2", "Layers for each doubling of the scale"},
              {"octaves", IntegerRange{1, 16}, "3", "Fewer are made if a side would fall under 16 pixels"},
              {"epsilon", NumberRange{1e-12, 0.999}, "0.01", "The relative weight at which kernels are cut"},
              {"compensate", Flag{}, "true", "Allow for the blur that an octave's base has already"},
              {"input_sigma", NumberRange{0, 20}, "0.5", "The blur that the input is taken to have"},
          },
      .plan = [&kernels](const PlanContext& context) { return plan_octaves(context, kernels); },
      .check = check_octaves,
  };
}

}  // namespace skysift
