#include "pipeline/sources/full_scale.h"

#include <algorithm>

namespace skysift {
namespace {

/// Shrinks each sample's distance from `zero`. It rounds down, so that the stages' rounding is the only one
/// that counts.
void shrink_samples(std::span<std::uint16_t> samples, int extra_bits, int zero) {
  constexpr double kKeepsWholeNumbers = 1e-9;
  const double gain = static_cast<double>(255 << extra_bits) / ((256 << extra_bits) - 1);
  const double offset = zero * (1 - gain) + kKeepsWholeNumbers;
  for (std::uint16_t& sample : samples) {
    sample = static_cast<std::uint16_t>(sample * gain + offset);
  }
}

}  // namespace

void scale_to_stage_levels(const PictureFormat& format, std::byte* pixels) {
  if (format.full_range && format.extra_bits > 0) {
    const std::span samples(reinterpret_cast<std::uint16_t*>(pixels), format.bytes() / sizeof(std::uint16_t));
    shrink_samples(samples.first(format.stored.area()), format.extra_bits, 0);
    shrink_samples(samples.subspan(format.stored.area()), format.extra_bits, 128 << format.extra_bits);
  }
}

void round_to_bytes(std::span<const std::uint16_t> samples, std::uint8_t* out) {
  std::ranges::transform(samples, out, [](std::uint16_t sample) { return (sample + 128) / 257; });
}

}  // namespace skysift
