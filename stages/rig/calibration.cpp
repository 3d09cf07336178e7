#include "stages/rig/calibration.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/error.h"
#include "pipeline/text/wording.h"
#include "stages/rig/calibration_values.h"

namespace skysift::rig {
namespace {

/// A camera as a file has it. With a projection, the file has rectified it already.
struct FiledCamera {
  Camera camera;
  std::optional<Projected> projection;

  FiledCamera(const CalibrationValues& values, Which which) : projection(values.projection(which)) {
    camera.lens = values.lens(which);
    camera.ideal = projection ? projection->ideal : camera.lens.pinhole;
    if (projection) {
      const std::optional<Rotation> rotation = values.rectification(which);
      if (!rotation && which != Which::kOnly) {
        throw Error("it has P1 and P2, but lacks R1 or R2");
      }
      camera.rotation = rotation.value_or(Rotation());
    }
  }
};

void check_side_by_side(double across, double down) {
  if (std::abs(down) > std::abs(across)) {
    throw Error(
        "its cameras lie one above the other, and stereo matches along rows; turn the pictures on their "
        "side, and calibrate with those");
  }
  if (across == 0) {
    throw Error("it has both cameras in one place; they must be calibrated together, as a stereo pair");
  }
}

/// How far to the right of the first camera the second lies.
double baseline_between(const Projected& first, const Projected& second) {
  constexpr double kPixelsApart = 0.01;
  check_side_by_side(second.x - first.x, second.y - first.y);
  const Pinhole& one = first.ideal;
  const Pinhole& other = second.ideal;
  if (std::max({std::abs(one.fx - other.fx), std::abs(one.fy - other.fy), std::abs(one.cy - other.cy)}) >
      kPixelsApart) {
    throw Error("its projections differ in fx, fy or cy, so they are not of one rectified pair");
  }
  return second.x - first.x;
}

void set_rig(FiledCamera first, FiledCamera second, const CalibrationValues& values,
             Calibration& calibration) {
  double baseline = 0;
  if (first.projection && second.projection) {
    baseline = baseline_between(*first.projection, *second.projection);
  } else {
    const std::optional<Rotation> rotation = values.rig_rotation();
    const std::optional<Vector3> shift = values.rig_shift();
    if (!rotation || !shift) {
      throw Error(
          "it does not say how the cameras lie to each other, by R and T or by projections; if those "
          "are in a second file, give that as well");
    }
    check_side_by_side((*shift)[0], (*shift)[1]);
    baseline = rectify_rig(first.camera, second.camera, *rotation, *shift);
  }
  calibration.cameras = {first.camera, second.camera};
  if (baseline < 0) {
    std::ranges::reverse(calibration.cameras);
  }
  calibration.baseline = std::abs(baseline);
}

void interpret(const std::vector<Entries>& files, Calibration& calibration) {
  const CalibrationValues first(files.front());
  const CalibrationValues last(files.back());
  if (first.size() && last.size() && first.size() != last.size()) {
    throw Error("the two are for pictures of different sizes");
  }
  calibration.size = first.size() ? first.size() : last.size();
  if (files.size() == 2 && first.has_camera(Which::kOnly) && last.has_camera(Which::kOnly)) {
    set_rig({first, Which::kOnly}, {last, Which::kOnly}, CalibrationValues({}), calibration);
    return;
  }

  Entries all = files.front();
  for (const auto& [key, entry] : files.back()) {
    add_entry(all, key, entry);
  }
  const CalibrationValues values(std::move(all));
  if (values.has_camera(Which::kFirst) || values.has_camera(Which::kSecond)) {
    set_rig({values, Which::kFirst}, {values, Which::kSecond}, values, calibration);
  } else if (values.has_camera(Which::kOnly)) {
    calibration.cameras = {FiledCamera(values, Which::kOnly).camera};
  } else {
    throw Error("it has no camera_matrix, nor M1 and M2; if those are in a second file, give that as well");
  }
}

/// Sizes of sensors and videos that are near enough to pass for each other.
constexpr Size kUsualSizes[] = {{320, 240},   {640, 360},   {640, 400},   {640, 480},   {752, 480},
                                {800, 600},   {848, 480},   {1024, 768},  {1280, 720},  {1280, 800},
                                {1280, 960},  {1280, 1024}, {1440, 1080}, {1600, 1200}, {1920, 1080},
                                {1920, 1200}, {2048, 1080}, {2048, 1536}, {2448, 2048}, {2560, 1440},
                                {2592, 1944}, {2704, 1520}, {3840, 2160}, {4000, 3000}, {4096, 2160}};

/// Whether a calibration whose centre is (x, y) is likely to be for pictures of this size. Many a lens sits a
/// little off its sensor's middle, so that counts against it only if it fits another usual size.
bool is_likely_for(Size picture, double x, double y) {
  constexpr double kNear = 0.03;  // Shares of a side.
  constexpr double kFarthest = 0.07;
  const auto off_middle = [&](Size size) {
    return std::max(std::abs(x / size.width - 0.5), std::abs(y / size.height - 0.5));
  };
  const auto fits = [&](Size usual) {
    return std::min(off_middle(usual), off_middle({usual.height, usual.width})) <= kNear;
  };
  const double off = off_middle(picture);
  return off <= kNear || (off <= kFarthest && std::ranges::none_of(kUsualSizes, fits));
}

}  // namespace

void Calibration::refuse(const std::string& cause) const {
  throw Error(fmt::format("calibration {}: {}", files, cause));
}

void Calibration::check_size(Size picture, const std::string& input) const {
  const std::string given = fmt::format("{} is {}x{}", in_quotes(input), picture.width, picture.height);
  if (size) {
    if (size != picture) {
      refuse(fmt::format("it is for pictures of {}x{}, but {}", size->width, size->height, given));
    }
    return;
  }
  double x = 0;
  double y = 0;
  for (const Camera& camera : cameras) {
    x += camera.lens.pinhole.cx / static_cast<double>(cameras.size());
    y += camera.lens.pinhole.cy / static_cast<double>(cameras.size());
  }
  if (!is_likely_for(picture, x, y)) {
    refuse(
        fmt::format("it may be for pictures of another size: its centre is ({:.0f}, {:.0f}), but {}. If "
                    "that is right, add the keys image_width and image_height",
                    x, y, given));
  }
}

std::vector<OptionSpec> calibration_options() {
  return {{"calibration", FileName{}, "", "What OpenCV, ROS or Kalibr wrote: YAML, XML or JSON"},
          {"calibration2", FileName{}, "",
           "The second file, if there are two: the extrinsics, or the other camera"}};
}

Calibration read_calibration(const Options& options) {
  if (!options.has("calibration")) {
    throw Error("calibration is missing; name the file in the graph, or with --calibration");
  }
  Calibration calibration;
  std::vector<std::string> paths;
  std::vector<Entries> files;
  try {
    for (const char* option : {"calibration", "calibration2"}) {
      if (options.has(option)) {
        calibration.files = paths.emplace_back(options.text(option));
        files.push_back(read_entries(paths.back()));
      }
    }
    calibration.files = fmt::format("{}", fmt::join(paths, " and "));
    interpret(files, calibration);
  } catch (const Error& error) {
    calibration.refuse(error.what());
  }
  return calibration;
}

}  // namespace skysift::rig
