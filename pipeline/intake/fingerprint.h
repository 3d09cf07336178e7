#pragma once

#include <set>
#include <string>

#include "pipeline/sources/inputs.h"

namespace skysift {

/// Tells inputs apart, and a changed input from another one that has come to lie at the same path.
struct Fingerprint {
  std::string content;  ///< A digest of samples.
  std::string folder;   ///< The file system, and when the input's folder was made.
  /// Digests of what outlasts a change: when a video was taken, or else how it or each still begins.
  std::set<std::string> marks;
  std::string landmarks;  ///< The first and last of the marks, which are all that the state keeps.

  /// False if there is a sign that `earlier` was another input.
  [[nodiscard]] bool may_be_change_of(const Fingerprint& earlier) const;
};

/// `real` is the input's canonical path. Throws Error, with the cause alone, if a video cannot be read.
Fingerprint take_fingerprint(const Input& input, const std::filesystem::path& real);

}  // namespace skysift
