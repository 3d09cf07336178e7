#pragma once

#include <cstddef>

namespace skysift {

// docs/running.md lists these limits.
inline constexpr std::size_t kMaxGraphBytes = std::size_t{256} * 1024;
inline constexpr std::size_t kMaxNesting = 16;
inline constexpr std::size_t kMaxSources = 4096;
inline constexpr std::size_t kMaxStages = 256;
inline constexpr std::size_t kMaxSinks = 64;

// These two count an alias as a copy of all that it stands for.
inline constexpr std::size_t kMaxYamlValues = 50'000;
inline constexpr std::size_t kMaxYamlTextBytes = std::size_t{1024} * 1024;

}  // namespace skysift
