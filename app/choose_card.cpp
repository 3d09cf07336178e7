#include "app/choose_card.h"

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>
#include <string>

#include "pipeline/text/wording.h"

namespace skysift {

void choose_card(int number) {
  constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";
  const char* const granted = std::getenv(kVisible);
  std::string card = std::to_string(number);
  if (granted == nullptr) {
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", /*replace=*/0);  // CUDA's own order is by speed.
  } else {
    // A scheduler such as Slurm has granted these cards, and the others are not ours to take.
    std::istringstream cards(granted);
    for (int place = 0; place <= number; ++place) {
      if (!std::getline(cards, card, ',')) {
        refuse(
            fmt::format("--device {}", number),
            fmt::format("{} is {}, and has no such card; they count from 0", kVisible, in_quotes(granted)));
      }
    }
  }
  setenv(kVisible, std::string(trim(card)).c_str(), /*replace=*/1);
}

}  // namespace skysift
