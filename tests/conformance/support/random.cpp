#include "tests/conformance/support/random.h"

#include <cstdlib>
#include <string>

namespace skysift::conformance {

std::uint32_t suite_seed() {
  const char* text = std::getenv("SKYSIFT_TEST_SEED");
  return text != nullptr ? std::stoul(text) : 1;
}

Random::Random(std::uint32_t stream) {
  std::seed_seq seeds{suite_seed(), stream};
  engine_.seed(seeds);
}

}  // namespace skysift::conformance
