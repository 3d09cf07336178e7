#include "tests/conformance/support/backends.h"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <map>
#include <vector>

#include "pipeline/core/error.h"
#include "tests/conformance/support/random.h"

namespace skysift::conformance {
namespace {

/// The CPU's from best to worst, then CUDA. They are listed once, before any test narrows Highway's choice.
const std::vector<Target>& all_targets() {
  static const std::vector<Target> targets = [] {
    std::vector<Target> found;
    for (const std::int64_t highway : hwy::SupportedAndGeneratedTargets()) {
      found.push_back({highway});
    }
    found.emplace_back();
    return found;
  }();
  return targets;
}

std::map<std::int64_t, Backend>& open_backends() {
  static std::map<std::int64_t, Backend> backends;
  return backends;
}

}  // namespace

std::string Target::name() const {
  return is_cuda() ? "cuda" : fmt::format("cpu_{}", hwy::TargetName(highway));
}

bool Target::has_fma() const {
#ifdef HWY_SSE2
  if (highway == HWY_SSE2) {
    return false;
  }
#endif
  return (highway & (HWY_SSE4 | HWY_SSSE3 | HWY_EMU128 | HWY_SCALAR)) == 0;
}

std::ostream& operator<<(std::ostream& stream, const Target& target) {
  return stream << target.name();
}

Target best_cpu_target() {
  return all_targets().front();
}

const Backend& use_backend(const Target& target) {
  hwy::SetSupportedTargetsForTest(target.highway);
  if (!open_backends().contains(target.highway)) {
    open_backends().emplace(target.highway, target.is_cuda() ? open_cuda_backend() : open_cpu_backend());
  }
  return open_backends().at(target.highway);
}

void Conformance::SetUpTestSuite() {
  fmt::print("Random inputs come from SKYSIFT_TEST_SEED={}\n", suite_seed());
}

void Conformance::TearDownTestSuite() {
  // The GPU must be closed while its runtime is still loaded.
  open_backends().clear();
  hwy::SetSupportedTargetsForTest(0);
}

void Conformance::SetUp() {
  try {
    use_backend(GetParam());
  } catch (const Error& error) {
    ASSERT_TRUE(GetParam().is_cuda()) << error.what();
    ASSERT_FALSE(std::getenv("SKYSIFT_REQUIRE_GPU")) << "A GPU is required, but " << error.what();
    GTEST_SKIP() << "No GPU: " << error.what();
  }
}

INSTANTIATE_TEST_SUITE_P(, Conformance, ::testing::ValuesIn(all_targets()),
                         ::testing::PrintToStringParamName());

}  // namespace skysift::conformance
