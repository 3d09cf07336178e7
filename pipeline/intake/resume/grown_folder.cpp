#include "pipeline/intake/resume/grown_folder.h"

#include <algorithm>

namespace skysift {

std::size_t count_unchanged_stills(const Candidate& folder, const Fingerprint& earlier,
                                   const Stamp& earlier_stamp) {
  Input input = folder.input();
  const std::size_t count = 1 + std::ranges::count(earlier.landmarks, ' ');
  if (input.right || input.selection != Selection() || count >= input.stills.size()) {
    return 0;
  }
  input.stills.resize(count);
  const Stamp stamp = with_files({}, input.stills);
  const bool is_unchanged =
      stamp.has_data_of(earlier_stamp) && take_fingerprint(input, input.path).content == earlier.content;
  return is_unchanged ? count : 0;
}

}  // namespace skysift
