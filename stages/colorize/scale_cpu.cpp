#include <algorithm>
#include <array>

#include "stages/colorize/scale.h"

namespace skysift {

void run_on_cpu(const MeasureScale& op, int frames) {
  for (int frame = 0; frame < frames; ++frame) {
    if (op.is_fixed()) {
      op.write(op.fixed, frame);
      continue;
    }
    std::array<std::uint32_t, MeasureScale::kSamples> keys{};
    for (int sample = 0; sample < MeasureScale::kSamples; ++sample) {
      keys[sample] = op.key_of(sample, frame);
    }
    const auto key_at = [&](int rank) {
      std::ranges::nth_element(keys, keys.begin() + rank);
      return keys[rank];
    };
    const int valid =
        MeasureScale::kSamples - static_cast<int>(std::ranges::count(keys, MeasureScale::kInvalidKey));
    const int outliers = MeasureScale::outliers_among(valid);
    const MeasureScale::Sighting seen =
        op.sighting_of(key_at(outliers), key_at(std::max(valid - 1 - outliers, 0)), frame);
    op.write(MeasureScale::advance(op.state_of(frame), seen), frame);
  }
}

}  // namespace skysift
