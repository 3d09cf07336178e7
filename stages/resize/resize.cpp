#include "stages/resize/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/graph/pass_on.h"
#include "stages/common/image_bytes.h"

namespace skysift {
namespace {

constexpr int kTableAlignment = 32;

/// The input pixels that one output pixel draws on.
struct Footprint {
  int first = 0;
  std::vector<double> weights;
};

Footprint footprint_of(int pixel, int from, int to) {
  const double ratio = static_cast<double>(from) / to;
  const double reach = std::max(ratio, 1.0);
  const double centre = (pixel + 0.5) * ratio - 0.5;
  Footprint footprint{std::max(static_cast<int>(std::floor(centre - reach)) + 1, 0), {}};
  for (int x = footprint.first; x < from && x < centre + reach; ++x) {
    footprint.weights.push_back(1 - std::abs(x - centre) / reach);
  }
  const double total = std::accumulate(footprint.weights.begin(), footprint.weights.end(), 0.0);
  for (double& weight : footprint.weights) {
    weight /= total;
  }
  return footprint;
}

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
    : vertical_(make_axis(device, from.height, to.height, 1)),
      horizontal_(make_axis(device, from.width, to.width, channels)),
      between_{round_up(from.width * channels, kTableAlignment), to.height} {}

Resizer::Axis Resizer::make_axis(Device& device, int from, int to, int channels) {
  std::vector<Footprint> footprints;
  int taps = 0;
  for (int pixel = 0; pixel < to; ++pixel) {
    footprints.push_back(footprint_of(pixel, from, to));
    taps = std::max(taps, static_cast<int>(footprints.back().weights.size()));
  }

  const int pitch = round_up(to * channels, kTableAlignment);
  std::vector<int> first(pitch);
  std::vector<float> weights(static_cast<std::size_t>(taps) * pitch);
  for (int element = 0; element < to * channels; ++element) {
    const Footprint& footprint = footprints[element / channels];
    const int start = std::min(footprint.first, from - taps);
    first[element] = start * channels + element % channels;
    for (std::size_t i = 0; i < footprint.weights.size(); ++i) {
      weights[(footprint.first - start + i) * pitch + element] = static_cast<float>(footprint.weights[i]);
    }
  }
  std::fill(first.begin() + std::ptrdiff_t{to} * channels, first.end(), first[to * channels - 1]);

  Axis axis{{device, first}, {device, weights}, {}};
  axis.view = {axis.first.data(), axis.weights.data(), pitch, taps, channels};
  return axis;
}

Resize Resizer::operation(View<const std::uint8_t> in, View<std::uint8_t> out,
                          Strided<std::byte> scratch) const {
  const View<float> between{scratch.at<float>(0), {in.size.width, out.size.height}, between_.width};
  return {in, between, out, vertical_.view, horizontal_.view};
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
