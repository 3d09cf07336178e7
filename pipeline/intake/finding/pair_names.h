#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pipeline/sources/inputs.h"

namespace skysift {

/// The side that a file's name gives, if it holds "left" or "right" in any letter case, and not both.
std::optional<Side> side_named_in(const std::string& name);

/// Which files of a left and a right folder belong together, as places in the two lists, in the left's order.
///
/// Names that are Unix times are paired with the nearest within the tolerance. Others are paired by the
/// numbers in them, or, where those do not tell a folder's files apart, by all but "left" and "right".
std::vector<std::pair<std::size_t, std::size_t>> pair_names(const std::vector<std::string>& left,
                                                            const std::vector<std::string>& right,
                                                            const Pairing& pairing);

}  // namespace skysift
