#pragma once

#include <chrono>
#include <cstddef>

namespace skysift::http {

inline constexpr std::size_t kMaxHeadBytes = 16384;  ///< The request line and the headers.
inline constexpr std::size_t kMaxPathBytes = 256;
inline constexpr std::size_t kMaxBodyBytes = 8192;
inline constexpr std::size_t kMaxConnections = 128;
inline constexpr int kMaxRequestsPerLane = 32;
/// For a whole request to arrive, and again for a whole answer to be taken.
inline constexpr std::chrono::seconds kTransferTime{10};
/// Sources of files stay listed until they are removed, so their number needs a bound too.
inline constexpr std::size_t kMaxListedSources = 10000;

}  // namespace skysift::http
