#pragma once

#include <filesystem>
#include <stop_token>

namespace skysift {

/// Turns each file at or below `shelter / result` into a hard link to an equal one at the same place in an
/// earlier shelter, so that graphs which take turns in one folder do not fill its disk. `shelter` is
/// OUT/set-aside/N. Whatever cannot be read or linked stays as it is.
void link_copies(const std::filesystem::path& shelter, const std::filesystem::path& result,
                 const std::stop_token& stop);

}  // namespace skysift
