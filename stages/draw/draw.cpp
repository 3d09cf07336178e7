#include "stages/draw/draw.h"

#include <algorithm>

#include "stages/common/image_bytes.h"
#include "stages/sift/sift.h"

namespace skysift {
namespace {

/// Lines look equally thick on pictures of any size, once those are fitted to a screen.
constexpr double kSidePerLineWidth = 1280;
constexpr double kLeastLineWidth = 1.5;  // A thinner line pales where it falls between pixels.

Pen pen_for(const Options& options, Size size) {
  const double fitting = std::max(kLeastLineWidth, std::max(size.width, size.height) / kSidePerLineWidth);
  return {static_cast<float>(options.has("line_width") ? options.number("line_width") : fitting)};
}

/// Sets the zoom and shift that take a position in one picture to the same spot of the frame in another.
void map_positions(const Placement& from, const Placement& to, Draw& op) {
  const double frame_width = to.size.width / to.window.width;  // In pixels of `to`.
  const double frame_height = to.size.height / to.window.height;
  const double zoom_x = frame_width * from.window.width / from.size.width;
  const double zoom_y = frame_height * from.window.height / from.size.height;
  op.zoom = {static_cast<float>(zoom_x), static_cast<float>(zoom_y)};
  // A window begins half a pixel before position 0.
  op.shift = {static_cast<float>((from.window.left - to.window.left) * frame_width + (zoom_x - 1) / 2),
              static_cast<float>((from.window.top - to.window.top) * frame_height + (zoom_y - 1) / 2)};
}

StagePlan plan_draw(const PlanContext& context, const Kernels& kernels) {
  const Port& image = context.inputs[0];
  const Port& features = context.inputs[1];
  const Size size = image.image_size();
  const int capacity = static_cast<int>(features.arrays().front().shape.front());

  Draw planned{};
  planned.max_keypoints = std::min(context.options.integer("max_keypoints"), capacity);
  planned.pen = pen_for(context.options, size);
  map_positions(features.placement, image.placement, planned);

  const auto enqueue = [=, &kernels](const Batch& batch, Queue& queue) {
    const PortData& ground = batch.inputs[0];
    const PortData& keypoints = batch.inputs[1];
    Draw draw = planned;
    draw.length = keypoints.length().at<const int>(0);
    draw.xy = keypoints.array<const float>(0);
    draw.scale = keypoints.array<const float>(1);
    draw.angle = keypoints.array<const float>(2);
    draw.ground = image_bytes(ground).read_only();
    draw.channels = channels_of(*ground.port);
    draw.out = batch.output.image<Rgb>();
    kernels.launch(draw, batch.frames, queue);
  };
  return {.output = Port::image(kColorImage, size), .enqueue = enqueue};
}

}  // namespace

StageType Draw::describe(const Kernels& kernels) {
  return {
      .name = "draw",
      .summary = "An image with a circle and a direction for each keypoint",
      .inputs = {{kColorImage, kGrayImage}, {kFeatures}},
      .output = kColorImage,
      .arrays = "image uint8 (H, W, 3)",
      .options =
          {
              {"max_keypoints", IntegerRange{1, 262144}, "500", "How many of the best are drawn"},
              {"line_width", NumberRange{0.5, 64}, "", "In pixels. If unset, it grows with the image"},
          },
      .fidelity = Fidelity::kKeepsGeometry,
      .plan = [&kernels](const PlanContext& context) { return plan_draw(context, kernels); },
  };
}

}  // namespace skysift
