#pragma once

#include <cstdint>
#include <vector>

#include "pipeline/sources/jpeg/baseline.h"

namespace skysift::jpeg {

/// A decoder may read a whole unit past the data before it notices their end.
inline constexpr std::size_t kPaddingBytes = std::size_t{kMostBlocksInUnit} * kBlockArea * 4 + 32;

inline constexpr const char* kDamage = "the picture is damaged or cut short";

/// Copies the coded data without markers and stuffed bytes, and pads them. `out` needs room for
/// `picture.coded` and the padding. Returns where each restart interval ends in it, in bytes.
/// Throws Error unless there are just the intervals that the picture needs.
std::vector<std::uint32_t> extract_intervals(const Baseline& picture, std::uint8_t* out);

}  // namespace skysift::jpeg
