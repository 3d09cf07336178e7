#include "pipeline/sinks/colmap/framing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/error.h"
#include "pipeline/graph/kinds.h"

namespace skysift::mapping {
namespace {

/// That of most drones is between 20 and 35 mm. COLMAP's own guess would be 43.
constexpr double kUsualFocalLength35mm = 26;

const Placement& placement_of(const Plan& plan, std::size_t stage) {
  return plan.steps[stage].stage.output.placement;
}

bool contains(const Window& outer, const Window& inner) {
  constexpr double kRounding = 1e-9;
  return inner.left > outer.left - kRounding && inner.top > outer.top - kRounding &&
         inner.left + inner.width < outer.left + outer.width + kRounding &&
         inner.top + inner.height < outer.top + outer.height + kRounding;
}

/// Whether a picture's pixels are no longer square, beyond the rounding of its sides.
bool is_stretched(const Placement& picture, Size frame) {
  const double aspect = (picture.window.width * frame.width) / (picture.window.height * frame.height);
  return std::abs(picture.size.width - aspect * picture.size.height) > 1 + aspect;
}

template <class T>
std::span<const T> array_of(const Message& message, std::string_view name) {
  const auto has_name = [&](const Array& array) { return array.spec.name == name; };
  const Array& array =
      message.arrays.at(std::ranges::find_if(message.arrays, has_name) - message.arrays.begin());
  return {reinterpret_cast<const T*>(array.bytes.data()), array.bytes.size() / sizeof(T)};
}

/// The last stage on the way from the frame that may have moved pixels as no camera does, or null.
const Graph::Stage* find_warping_stage(const Graph& graph, std::size_t output) {
  for (const Graph::Stage* stage = &graph.stages[output]; !stage->inputs.empty();
       stage = &graph.stages[stage->inputs.front().stage]) {
    if (stage->type->fidelity == Fidelity::kWarps) {
      return stage;
    }
  }
  return nullptr;
}

}  // namespace

Inputs Inputs::of(const Graph& graph, std::span<const std::size_t> stages) {
  const auto gives_features = [&](std::size_t stage) { return graph.stages[stage].kind == kFeatures; };
  if (stages.size() != 2 || std::ranges::count_if(stages, gives_features) != 1) {
    throw Error("it takes one image and its features, such as input: [keys, features]");
  }
  return {*std::ranges::find_if_not(stages, gives_features), *std::ranges::find_if(stages, gives_features)};
}

void Inputs::check(const Graph& graph) const {
  for (const std::size_t input : {image, features}) {
    if (const Graph::Stage* stage = find_warping_stage(graph, input)) {
      throw Error(fmt::format("\"{}\" comes by way of {}, but mapping needs the picture as the camera saw it",
                              graph.stages[input].name, stage->type->name));
    }
  }
  const Graph::Stage& first = graph.stages[image];
  const Graph::Stage& second = graph.stages[features];
  if (first.pass != second.pass || first.history != second.history) {
    throw Error(fmt::format("\"{0}\" and \"{1}\" are not of the same frames; make \"{1}\" from \"{0}\"",
                            first.name, second.name));
  }
}

void Inputs::check(const Graph& graph, const Plan& plan) const {
  const Placement& picture = placement_of(plan, image);
  const std::string& name = graph.stages[image].name;
  if (is_stretched(picture, plan.format.displayed())) {
    throw Error(fmt::format("\"{}\" is stretched to {}x{}, but mapping needs square pixels", name,
                            picture.size.width, picture.size.height));
  }
  if (!contains(picture.window, placement_of(plan, features).window)) {
    throw Error(fmt::format("\"{}\" is cropped more than the picture in which \"{}\" are found", name,
                            graph.stages[features].name));
  }
}

bool Inputs::takes_plain_frames(const Graph& graph) const {
  const Graph::Stage* stage = &graph.stages[image];
  while (stage->type->fidelity == Fidelity::kKeepsPixels) {
    stage = &graph.stages[stage->inputs.front().stage];
  }
  return stage->type == &graph.catalog->frame_color;
}

Framing::Framing(const Graph& graph, const Inputs& inputs, Size frame, Device& device) : frame_(frame) {
  PictureFormat format;
  format.stored = frame;
  format.layout = PixelLayout::kRgb;
  const Plan plan = make_plan(graph, format, device);
  image_ = placement_of(plan, inputs.image);
  features_ = placement_of(plan, inputs.features);
}

Lens Framing::lens(std::optional<double> focal_length_35mm, double digital_zoom) const {
  const Window& window = image_.window;
  const double zoom = image_.size.width / (window.width * frame_.width);
  const double millimetres = focal_length_35mm.value_or(kUsualFocalLength35mm * std::max(digital_zoom, 1.0));
  return {.size = image_.size,
          .focal_length = millimetres * pixels_per_film_millimetre(frame_) * zoom,
          .center_x = (0.5 - window.left) / window.width * image_.size.width,
          .center_y = (0.5 - window.top) / window.height * image_.size.height,
          .is_measured = focal_length_35mm.has_value()};
}

Features Framing::features(const Message& message) const {
  const Window& from = features_.window;
  const Window& to = image_.window;
  const double zoom_x = from.width / to.width * image_.size.width / features_.size.width;
  const double zoom_y = from.height / to.height * image_.size.height / features_.size.height;
  const double left = (from.left - to.left) / to.width * image_.size.width;
  const double top = (from.top - to.top) / to.height * image_.size.height;

  const auto xy = array_of<float>(message, "xy");
  const auto scale = array_of<float>(message, "scale");
  const auto angle = array_of<float>(message, "angle");
  const auto descriptors = array_of<std::uint8_t>(message, "descriptors");
  Features features{{}, {descriptors.begin(), descriptors.end()}};
  for (std::size_t i = 0; i < scale.size(); ++i) {
    features.keypoints.push_back({.x = static_cast<float>(left + (xy[2 * i] + 0.5) * zoom_x),
                                  .y = static_cast<float>(top + (xy[2 * i + 1] + 0.5) * zoom_y),
                                  .scale = static_cast<float>(scale[i] * zoom_x),
                                  .angle = angle[i]});
  }
  return features;
}

double pixels_per_film_millimetre(Size size) {
  // Equivalents go by the diagonal. But a picture wider than film is a strip of its sensor, at its full
  // width.
  constexpr double kFilmDiagonal = 43.27;
  constexpr double kFilmWidth = 36;
  const double width = size.width;
  const double height = size.height;
  return std::max(std::sqrt(width * width + height * height) / kFilmDiagonal,
                  std::max(width, height) / kFilmWidth);
}

}  // namespace skysift::mapping
