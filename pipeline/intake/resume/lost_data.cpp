#include "pipeline/intake/resume/lost_data.h"

#include <algorithm>

#include "pipeline/intake/candidate.h"
#include "pipeline/intake/wholeness.h"

namespace skysift {
namespace {

/// An input, or one half of a pair.
struct InputSide {
  Input input;
  Stamp now;
  Stamp earlier;

  [[nodiscard]] bool was_touched() const { return !now.has_data_of(earlier); }
  [[nodiscard]] bool has_shrunk() const { return now.bytes < earlier.bytes; }
  [[nodiscard]] bool has_same_size() const { return now.bytes == earlier.bytes; }
};

/// Only the earlier stills are looked at, since new ones could make up for what those have lost.
bool has_spoilt_still(const InputSide& folder, const Fingerprint& earlier) {
  const std::vector<std::filesystem::path> known = stills_known_to(earlier, folder.input);
  const Stamp stamp = with_files({}, known);
  // Unless something was touched, a blank part is an old one.
  return stamp.bytes < folder.earlier.bytes ||
         (!stamp.has_data_of(folder.earlier) && std::ranges::any_of(known, has_blank_part));
}

}  // namespace

bool has_lost_data(const Input& input, InputVersion now, InputVersion earlier, bool was_damaged) {
  if (now.print.marks.empty()) {  // It is unreadable, and so replaces nothing.
    return false;
  }
  std::vector<InputSide> sides{{input, now.stamp, earlier.stamp}};
  if (input.right) {
    sides.push_back({as_input(*input.right), now.right_stamp, earlier.right_stamp});
  }
  if (std::ranges::any_of(sides, &InputSide::has_shrunk)) {
    return true;
  }
  if (is_folder_of_stills(input)) {
    return std::ranges::any_of(sides, [&](const InputSide& side) {
      return side.was_touched() && has_spoilt_still(side, earlier.print);
    });
  }
  if (was_damaged) {
    return false;
  }
  // Some programs give a copy its full size first.
  const bool has_other_samples = now.print.content != earlier.print.content;
  if (has_other_samples && std::ranges::all_of(sides, &InputSide::has_same_size)) {
    return true;
  }
  // The end is among the samples, so a blank one is new only if those have changed.
  return std::ranges::any_of(sides, [&](const InputSide& side) {
    return side.was_touched() &&
           (has_other_samples ? has_blank_part(side.input.path) : has_hole(side.input.path));
  });
}

}  // namespace skysift
