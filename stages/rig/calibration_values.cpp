#include "stages/rig/calibration_values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "pipeline/core/error.h"
#include "pipeline/core/picture.h"
#include "pipeline/text/parse_number.h"

namespace skysift::rig {
namespace {

/// Fewer than this are no matrix. It tells a camera matrix K1 from a coefficient k1.
constexpr std::size_t kMatrixWords = 2;

std::vector<double> numbers_of(const Entry& entry, std::initializer_list<std::size_t> counts) {
  std::vector<double> numbers;
  for (const std::string& word : entry.words) {
    const std::optional<double> number = parse_number(word);
    if (!number) {
      throw Error(
          fmt::format("{} holds {}, expected a finite number", in_quotes(entry.key), in_quotes(word)));
    }
    numbers.push_back(*number);
  }
  if (std::ranges::count(counts, numbers.size()) == 0) {
    throw Error(fmt::format("{} has {} numbers, expected {}", in_quotes(entry.key), numbers.size(),
                            fmt::join(counts, " or ")));
  }
  return numbers;
}

/// As ROS writes what it does not know.
bool is_blank(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return number == 0; });
}

/// From the first three columns of a matrix with three rows.
Pinhole pinhole_of(const Entry& entry, std::span<const double> numbers) {
  const auto at = [&](std::size_t row, std::size_t column) {
    return numbers[row * numbers.size() / 3 + column];
  };
  if (at(0, 0) <= 0 || at(1, 1) <= 0 || at(1, 0) != 0 || at(2, 0) != 0 || at(2, 1) != 0 || at(2, 2) != 1) {
    throw Error(
        fmt::format("{} is no camera matrix, whose rows begin fx 0 cx, 0 fy cy and 0 0 1, with fx and fy "
                    "above 0",
                    in_quotes(entry.key)));
  }
  return {at(0, 0), at(1, 1), at(0, 2), at(1, 2), at(0, 1)};
}

std::optional<Rotation> rotation_of(const Entry* entry) {
  if (entry == nullptr) {
    return std::nullopt;
  }
  const std::vector<double> n = numbers_of(*entry, {9, 3});
  if (n.size() == 3) {
    return Rotation::about({n[0], n[1], n[2]});
  }
  const Rotation rotation{{{{n[0], n[1], n[2]}, {n[3], n[4], n[5]}, {n[6], n[7], n[8]}}}};
  if (!rotation.is_valid() && !is_blank(n)) {
    throw Error(fmt::format("{} is no rotation matrix", in_quotes(entry->key)));
  }
  return is_blank(n) ? std::nullopt : std::optional(rotation);
}

std::vector<std::string> spellings_of(const std::string& name, Which camera) {
  switch (camera) {
    case Which::kFirst:
      return {name + "1", name + "l", name + "left", "left" + name};
    case Which::kSecond:
      return {name + "2", name + "r", name + "right", "right" + name};
    default:
      return {name};
  }
}

std::string keys_in_words(Which camera, std::string_view only, std::string_view of_rig) {
  return camera == Which::kOnly ? std::string(only)
                                : fmt::format("{}{}", of_rig, camera == Which::kFirst ? 1 : 2);
}

}  // namespace

const Entry* CalibrationValues::find(const Names& names, Which camera, std::size_t words) const {
  for (const std::string& name : names) {
    for (const std::string& spelling : spellings_of(name, camera)) {
      const auto found = entries_.find(spelling);
      if (found == entries_.end() || found->second.words.size() < words) {
        continue;
      }
      if (found->second.is_contradicted) {
        throw Error(fmt::format("{} is given twice, with different values", in_quotes(found->second.key)));
      }
      return &found->second;
    }
  }
  return nullptr;
}

const Entry* CalibrationValues::camera_matrix(Which camera) const {
  return find({"cameramatrix", "m", "k", "mtx"}, camera, kMatrixWords);
}

bool CalibrationValues::has_camera(Which camera) const {
  return camera_matrix(camera) != nullptr;
}

std::optional<bool> CalibrationValues::says_fisheye() const {
  if (const Entry* flag = find({"fisheyemodel"})) {
    return numbers_of(*flag, {1}).front() != 0;
  }
  const Entry* model = find({"distortionmodel"}, Which::kOnly, 1);
  if (model == nullptr) {
    return std::nullopt;
  }
  const std::string name = to_lower(model->words.front());
  if (name == "equidistant" || name == "fisheye") {
    return true;
  }
  if (name == "plumb_bob" || name == "rational_polynomial" || name == "radtan") {
    return false;
  }
  throw Error(fmt::format(
      "the distortion model is {}, expected plumb_bob, rational_polynomial or equidistant", in_quotes(name)));
}

Lens CalibrationValues::lens(Which camera) const {
  const Entry* matrix = camera_matrix(camera);
  const Entry* distortion = find({"distortioncoefficients", "distcoeffs", "d", "dist", "distortion"}, camera);
  if (matrix == nullptr || distortion == nullptr) {
    throw Error(fmt::format("{} is missing", matrix == nullptr
                                                 ? keys_in_words(camera, "camera_matrix", "M")
                                                 : keys_in_words(camera, "distortion_coefficients", "D")));
  }
  Lens lens{pinhole_of(*matrix, numbers_of(*matrix, {9}))};
  const std::vector<double> numbers = numbers_of(*distortion, {0, 4, 5, 8, 12, 14});
  std::ranges::copy(numbers, lens.coefficients.begin());

  const std::optional<bool> is_fisheye = says_fisheye();
  if (!is_fisheye && numbers.size() == 4) {
    throw Error(
        fmt::format("the 4 numbers of {} may be a fisheye's or a plain lens's; add the key "
                    "distortion_model, with equidistant or plumb_bob",
                    in_quotes(distortion->key)));
  }
  lens.is_fisheye = is_fisheye.value_or(false);
  if (lens.is_fisheye && !is_blank(std::span(lens.coefficients).subspan(4))) {
    throw Error(
        fmt::format("{} has {} numbers, but a fisheye has 4", in_quotes(distortion->key), numbers.size()));
  }
  return lens;
}

std::optional<Rotation> CalibrationValues::rectification(Which camera) const {
  return rotation_of(find({"rectificationmatrix", "r", "rect"}, camera, kMatrixWords));
}

std::optional<Projected> CalibrationValues::projection(Which camera) const {
  const Entry* entry = find({"projectionmatrix", "p", "proj", "projmatrix"}, camera, kMatrixWords);
  const std::vector<double> numbers = entry != nullptr ? numbers_of(*entry, {12}) : std::vector<double>();
  if (is_blank(numbers)) {
    return std::nullopt;
  }
  const Pinhole ideal = pinhole_of(*entry, numbers);
  return Projected{ideal, -numbers[3] / ideal.fx, -numbers[7] / ideal.fy};
}

std::optional<Rotation> CalibrationValues::rig_rotation() const {
  return rotation_of(find({"r", "rotation", "rot"}, Which::kOnly, kMatrixWords));
}

std::optional<Vector3> CalibrationValues::rig_shift() const {
  const Entry* entry = find({"t", "translation", "trans"}, Which::kOnly, kMatrixWords);
  if (entry == nullptr) {
    return std::nullopt;
  }
  const std::vector<double> numbers = numbers_of(*entry, {3});
  return Vector3{numbers[0], numbers[1], numbers[2]};
}

std::optional<Size> CalibrationValues::size() const {
  const Entry* width = find({"imagewidth", "width"});
  const Entry* height = find({"imageheight", "height"});
  std::vector<double> sides;
  if (width != nullptr && height != nullptr) {
    sides = {numbers_of(*width, {1}).front(), numbers_of(*height, {1}).front()};
  } else if (const Entry* both = find({"imagesize", "size", "resolution"}, Which::kOnly, 2)) {
    sides = numbers_of(*both, {2});
  } else {
    return std::nullopt;
  }
  if (std::ranges::any_of(sides, [](double side) {
        return side < 1 || side > kMaxPictureSide || side != std::floor(side);
      })) {
    throw Error(fmt::format("{}x{} is no picture's size", sides[0], sides[1]));
  }
  return Size{static_cast<int>(sides[0]), static_cast<int>(sides[1])};
}

}  // namespace skysift::rig
