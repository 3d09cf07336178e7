#pragma once

#include <set>
#include <string>
#include <vector>

#include "pipeline/sources/inputs.h"

namespace skysift {

/// Tells inputs apart, and a changed input from another one that has come to lie at the same path.
struct Fingerprint {
  std::string content;  ///< A digest of samples.
  std::string folder;   ///< The file system, and when the input's folder was made.
  /// Digests of what outlasts a change: when a video was taken, or else how it or each still begins.
  std::multiset<std::string> marks;
  std::string landmarks;  ///< The marks that will last, with spaces between. The state keeps these.

  /// False if there is a sign that `earlier` was another input, or had a still that is gone.
  [[nodiscard]] bool may_be_change_of(const Fingerprint& earlier) const;
  /// Whether it is a folder that has lost stills since `earlier`, and gained none.
  [[nodiscard]] bool is_remainder_of(const Fingerprint& earlier) const;
};

/// False for a still that is given by itself.
bool is_folder_of_stills(const Input& input);

/// Those of the folder's stills that begin as one did `earlier`, whatever their names are now. Those that
/// leave no landmark, being unreadable or hardly begun, count too.
std::vector<std::filesystem::path> stills_known_to(const Fingerprint& earlier, const Input& folder);

/// `real` is the input's canonical path. Throws Error, with the cause alone, if a video cannot be read.
Fingerprint take_fingerprint(const Input& input, const std::filesystem::path& real);

}  // namespace skysift
