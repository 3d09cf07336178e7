#include "stages/rig/kalibr.h"

#include <fmt/format.h>

#include <tuple>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/text/wording.h"

namespace skysift::rig {
namespace {

/// One camera of the chain.
struct ChainLink {
  const Entries& entries;
  std::size_t index;

  /// Under the name by which errors should call it.
  [[nodiscard]] Entry get(std::string_view key, std::size_t words) const {
    const std::string name = fmt::format("cam{}.{}", index, key);
    const auto found = entries.find(plain_key(key));
    if (found == entries.end()) {
      throw Error(name + " is missing");
    }
    if (found->second.words.size() != words) {
      throw Error(fmt::format("{} has {} values, expected {}", name, found->second.words.size(), words));
    }
    return {name, found->second.words, found->second.is_contradicted};
  }

  [[nodiscard]] Entry camera_matrix() const {
    if (const Entry model = get("camera_model", 1); to_lower(model.words[0]) != "pinhole") {
      throw Error(fmt::format("{} is {}, expected pinhole", model.key, in_quotes(model.words[0])));
    }
    Entry matrix = get("intrinsics", 4);
    const std::vector<std::string> given = matrix.words;  // fx, fy, cx, cy.
    matrix.words = {given[0], "0", given[2], "0", given[1], given[3], "0", "0", "1"};
    return matrix;
  }

  /// The lens's model, and its coefficients.
  [[nodiscard]] std::pair<Entry, Entry> lens() const {
    const Entry model = get("distortion_model", 1);
    const std::string name = to_lower(model.words[0]);
    if (name == "none") {
      return {{model.key, {"radtan"}}, {model.key, {}}};
    }
    if (name != "radtan" && name != "equidistant") {
      throw Error(fmt::format("{} is {}, expected radtan, equidistant or none", model.key, in_quotes(name)));
    }
    return {model, get("distortion_coeffs", 4)};
  }
};

/// The rotation and the shift in a matrix of 4 x 4.
std::pair<Entry, Entry> split_pose(const Entry& pose) {
  Entry rotation{pose.key, {}, pose.is_contradicted};
  Entry shift = rotation;
  for (std::size_t at = 0; at < 12; ++at) {
    (at % 4 < 3 ? rotation : shift).words.push_back(pose.words[at]);
  }
  return {rotation, shift};
}

}  // namespace

Entries from_kalibr(const std::vector<Entries>& cameras) {
  if (cameras.size() > 2) {
    throw Error("it has more than two cameras; keep two that follow each other, as cam0 and cam1");
  }
  Entries values;
  for (std::size_t index = 0; index < cameras.size(); ++index) {
    const ChainLink camera{cameras[index], index};
    const std::string number = cameras.size() == 1 ? "" : std::to_string(index + 1);
    values["m" + number] = camera.camera_matrix();
    const auto [model, coefficients] = camera.lens();
    values["d" + number] = coefficients;
    for (const auto& [key, entry] :
         {std::pair{"distortionmodel", model}, {"resolution", camera.get("resolution", 2)}}) {
      if (const Entry& first = values.try_emplace(key, entry).first->second; first.words != entry.words) {
        throw Error(fmt::format("{} and {} differ", first.key, entry.key));
      }
    }
    if (index > 0) {
      std::tie(values["r"], values["t"]) = split_pose(camera.get("T_cn_cnm1", 16));
    }
  }
  return values;
}

}  // namespace skysift::rig
