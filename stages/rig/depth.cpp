#include "stages/rig/depth.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "pipeline/core/error.h"
#include "pipeline/graph/kinds.h"
#include "stages/common/device_table.h"
#include "stages/rig/calibration.h"
#include "stages/rig/rectify.h"

namespace skysift {
namespace {

/// A longer baseline may as well be in millimetres, centimetres or squares of the board as in metres.
constexpr double kLongestLikelyBaseline = 0.6;

/// What depth follows from.
struct Geometry {
  rig::Pinhole left;
  double at_infinity = 0;
  double baseline = 0;  ///< In metres.
  std::vector<SeenColumns> seen_left;
  std::vector<SeenColumns> seen_right;
};

/// With its baseline in metres.
rig::Calibration read_rig(const Options& options) {
  rig::Calibration calibration = rig::read_calibration(options);
  if (!calibration.is_rig()) {
    calibration.refuse("it has one camera, and depth needs both; give the other's file as well");
  }
  if (options.has("unit")) {
    calibration.baseline *= options.number("unit");
  } else if (calibration.baseline > kLongestLikelyBaseline) {
    calibration.refuse(
        fmt::format("its cameras are {:.4g} apart, which may not be in metres; set the "
                    "option unit to 0.001 for millimetres, to the side of the board's squares if "
                    "it counts those, or to 1",
                    calibration.baseline));
  }
  return calibration;
}

void check_depth(const Options& options) {
  if (!options.has("focal_length") && !options.has("baseline")) {
    read_rig(options);
  } else if (!options.has("focal_length") || !options.has("baseline") || options.has("calibration") ||
             options.has("calibration2") || options.has("unit")) {
    throw Error("give either a calibration, or both focal_length and baseline");
  }
}

/// Several gaps count as one, from the first to the last.
SeenColumns seen_in(std::span<const FieldVector> row) {
  const auto range_of = [&](bool is_seen, float after, float before) {
    std::pair<float, float> range{INFINITY, -INFINITY};
    for (std::size_t column = 0; column < row.size(); ++column) {
      const auto x = static_cast<float>(column);
      if (is_valid(row[column]) == is_seen && x > after && x < before) {
        range = {std::min(range.first, x - 0.5F), x + 0.5F};
      }
    }
    return range;
  };
  const auto [first, last] = range_of(true, -INFINITY, INFINITY);
  const auto [gap_first, gap_last] = range_of(false, first, last);
  return {first, last, gap_first, gap_last};
}

std::vector<SeenColumns> seen_by(const rig::Camera& camera, Size size) {
  const std::vector<FieldVector> field = rectifying_field(camera, size);
  std::vector<SeenColumns> rows;
  for (std::size_t start = 0; start < field.size(); start += size.width) {
    rows.push_back(seen_in(std::span(field).subspan(start, size.width)));
  }
  return rows;
}

Geometry geometry_of(const PlanContext& context) {
  const Options& options = context.options;
  const Size size = context.inputs[0].image_size();
  if (options.has("focal_length")) {
    const double focal_length = options.number("focal_length");
    const rig::Pinhole left{focal_length, focal_length, (size.width - 1) / 2.0, (size.height - 1) / 2.0};
    const std::vector<SeenColumns> all(size.height);
    return {left, 0, options.number("baseline"), all, all};
  }
  const rig::Calibration calibration = read_rig(options);
  calibration.check_size(size, context.input_names[0]);
  const rig::Camera& left = calibration.cameras[0];
  const rig::Camera& right = calibration.cameras[1];
  return {left.ideal, left.ideal.cx - right.ideal.cx, calibration.baseline, seen_by(left, size),
          seen_by(right, size)};
}

StagePlan plan_depth(const PlanContext& context, const Kernels& kernels) {
  const Geometry geometry = geometry_of(context);
  const rig::Pinhole& left = geometry.left;
  const DeviceTable seen_left(context.device, geometry.seen_left);
  const DeviceTable seen_right(context.device, geometry.seen_right);
  using Matrix = std::array<double, 9>;
  const Matrix matrix{left.fx, left.skew, left.cx, 0, left.fy, left.cy, 0, 0, 1};
  const DeviceTable matrices(context.device, std::vector(kMaxBatchFrames, matrix));
  const ArraySpec matrix_array{"camera_matrix", kFloat64, {3, 3}};
  const auto scale = static_cast<float>(left.fx * geometry.baseline);
  const auto at_infinity = static_cast<float>(geometry.at_infinity);
  const auto enqueue = [=, &kernels](const Batch& batch, Queue& queue) {
    kernels.launch(DisparityToDepth{batch.inputs[0].image<const float>(), batch.output.image<float>(), scale,
                                    at_infinity, seen_left.data(), seen_right.data()},
                   batch.frames, queue);
    const auto* first = reinterpret_cast<const std::byte*>(matrices.data());
    queue.copy_pieces(batch.output.array<std::byte>(1), {first, sizeof(Matrix)}, sizeof(Matrix),
                      batch.frames);
  };
  Port output(kDepth, {{"depth", kFloat32, context.inputs[0].arrays().front().shape}, matrix_array});
  output.placement.size = output.image_size();
  return {.output = output, .enqueue = enqueue};
}

StageType describe_depth(const Kernels& kernels) {
  std::vector<OptionSpec> options = rig::calibration_options();
  options.insert(
      options.end(),
      {{"unit", NumberRange{1e-6, 1e3}, "", "The calibration's unit of length, in metres; 1 if unset"},
       {"focal_length", NumberRange{1, 1e6}, "", "Instead of a calibration, for rectified views: in pixels"},
       {"baseline", NumberRange{1e-6, 1e6}, "", "With focal_length: the metres between the cameras"}});
  return {
      .name = "depth",
      .summary = "The distance of each pixel along the rectified left camera's axis, in metres",
      .inputs = {{kDisparity}},
      .output = kDepth,
      .arrays = "depth float32 (H, W), NaN where it is unknown; camera_matrix float64 (3, 3)",
      .options = std::move(options),
      .plan = [&kernels](const PlanContext& context) { return plan_depth(context, kernels); },
      .check = check_depth,
  };
}

}  // namespace

std::vector<StageType> DisparityToDepth::describe(const Kernels& kernels) {
  return {describe_rectify(kernels), describe_depth(kernels)};
}

}  // namespace skysift
