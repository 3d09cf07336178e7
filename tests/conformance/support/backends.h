#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <ostream>
#include <string>

#include "app/backend.h"

namespace skysift::conformance {

/// A back end to test: CUDA, or the CPU held to one of Highway's targets.
struct Target {
  std::int64_t highway = 0;  ///< 0 stands for CUDA.

  [[nodiscard]] bool is_cuda() const { return highway == 0; }
  /// "cuda", or as in "cpu_AVX2".
  [[nodiscard]] std::string name() const;
  /// Whether it has a fused multiply-add. All that do must give the same bytes.
  [[nodiscard]] bool has_fma() const;

  bool operator==(const Target&) const = default;
};

std::ostream& operator<<(std::ostream& stream, const Target& target);

/// The target that the program picks on this machine.
Target best_cpu_target();

/// The back end, which stays open until the suite ends. Throws Error if it cannot be had.
/// Highway dispatches to `target` until the next call.
const Backend& use_backend(const Target& target);

/// The one suite. Without a GPU its CUDA instances are skipped, or fail if SKYSIFT_REQUIRE_GPU is set.
class Conformance : public ::testing::TestWithParam<Target> {
 public:
  static void SetUpTestSuite();
  static void TearDownTestSuite();

 protected:
  void SetUp() override;
};

}  // namespace skysift::conformance
