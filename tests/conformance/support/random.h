#pragma once

#include <cstdint>
#include <random>

namespace skysift::conformance {

/// The value of SKYSIFT_TEST_SEED, or 1. The suite should pass with any.
std::uint32_t suite_seed();

/// Numbers that depend on the suite's seed and on `stream` alone, whatever the standard library.
class Random {
 public:
  explicit Random(std::uint32_t stream);

  /// From `low` up to, but not including, `high`.
  double between(double low, double high) { return low + (high - low) * engine_() / 0x1p32; }
  /// From 0 to `count` - 1.
  int below(int count) { return static_cast<int>(between(0, count)); }

 private:
  std::mt19937 engine_;
};

}  // namespace skysift::conformance
