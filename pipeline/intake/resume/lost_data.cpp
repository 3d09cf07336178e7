#include "pipeline/intake/resume/lost_data.h"

#include <algorithm>

#include "pipeline/intake/wholeness.h"

namespace skysift {
namespace {

/// Only the earlier stills are looked at, since new ones could make up for what those have lost.
bool has_spoilt_still(const Input& folder, InputVersion earlier) {
  const std::vector<std::filesystem::path> known = stills_known_to(earlier.print, folder);
  const Stamp stamp = with_files({}, known);
  // Unless something was touched, a blank part is an old one.
  return stamp.bytes < earlier.stamp.bytes ||
         (!stamp.has_data_of(earlier.stamp) && std::ranges::any_of(known, has_blank_part));
}

}  // namespace

bool has_lost_data(const Input& input, InputVersion now, InputVersion earlier, bool was_damaged) {
  if (now.print.marks.empty()) {  // It is unreadable, and so replaces nothing.
    return false;
  }
  if (now.stamp.bytes < earlier.stamp.bytes) {
    return true;
  }
  if (is_folder_of_stills(input)) {
    return !now.stamp.has_data_of(earlier.stamp) && has_spoilt_still(input, earlier);
  }
  if (was_damaged || now.stamp.bytes != earlier.stamp.bytes) {
    return false;
  }
  // Some programs give a copy its full size first. What is missing may then lie between the samples.
  return now.print.content != earlier.print.content ||
         (now.stamp.modified != earlier.stamp.modified && has_blank_part(input.path));
}

}  // namespace skysift
