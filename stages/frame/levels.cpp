#include "stages/frame/levels.h"

#include <bit>
#include <cmath>

namespace skysift {
namespace {

Rescaling rescaling_down(int from_white, int to_white, int plane) {
  constexpr int kFactorBits = 14;  // With 16 of a sample, that leaves room for a sign and for rounding.
  int exponent = 0;
  const double change = std::frexp(static_cast<double>(to_white - from_white) / from_white, &exponent);
  const auto factor = static_cast<unsigned>(std::lround(std::ldexp(change, kFactorBits)));
  const unsigned unchanged = plane == 0 ? 0 : kWideNeutral;
  return {.factor = factor, .bias = 0 - unchanged * factor, .shift = kFactorBits - exponent};
}

}  // namespace

int padding_bits_for(int white) {
  return std::countr_zero(static_cast<unsigned>(white));
}

Rescaling rescaling(int from_white, int to_white, int plane) {
  Rescaling nearest = rescaling_down(from_white, to_white, plane);
  nearest.bias += 1U << (nearest.shift - 1);
  return nearest;
}

Rescaling rescaling_to_narrow(const PictureFormat& format, int plane, bool to_ten_bits) {
  const int white = to_ten_bits && format.full_range ? kTenBitWhite : kByteWhite;
  return rescaling_down(wide_white(format), white, plane);
}

}  // namespace skysift
