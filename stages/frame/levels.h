#pragma once

#include <cstdint>

#include "pipeline/core/picture.h"
#include "stages/common/lanes.h"

// Between depths. A "wide" sample has been shifted to the top of 16 bits. In limited range, that is all it
// takes. In full range, white has all the source's bits set, so each depth has a wide white of its own.

namespace skysift {

inline constexpr int kByteWhite = 255 << 8;
inline constexpr int kTenBitWhite = 1023 << 6;
inline constexpr int kSixteenBitWhite = 65535;
inline constexpr int kWideNeutral = 128 << 8;  ///< The chroma of gray, in every depth and range.

constexpr int wide_white(const PictureFormat& format) {
  return format.white() << (8 - format.extra_bits);
}

/// The white of all 16-bit gray images that are made of a source's picture, at whichever stage.
constexpr int deep_gray_white(const PictureFormat& source) {
  return wide_white(source) == kByteWhite ? kByteWhite : kSixteenBitWhite;
}

/// The `padding_bits` of 16-bit samples with this white.
int padding_bits_for(int white);

/// Takes wide samples from one white to another, which is at most a 255th away. Only that small change is
/// worked out, which fits 32 bits with enough precision to give every sample its nearest level.
/// By default it changes nothing.
struct Rescaling {
  unsigned factor = 0;  ///< It and the bias may have wrapped around.
  unsigned bias = 0;
  int shift = 0;

  HOST_DEVICE int operator()(int wide) const {
#ifndef __CUDA_ARCH__
    if (factor == 0) {  // The compiler makes a loop for this case, without the product.
      return wide;
    }
#endif
    return wide + (static_cast<int>(static_cast<unsigned>(wide) * factor + bias) >> shift);
  }
};

/// For results of 16 bits. Plane 0 keeps its black, and the others their neutral.
Rescaling rescaling(int from_white, int to_white, int plane);

/// For results that go on to narrow_sample. It rounds down, so that only the later rounding counts.
Rescaling rescaling_to_narrow(const PictureFormat& format, int plane, bool to_ten_bits);

/// Rounds a wide sample to 8 bits, or to 10 for a uint16. The result may lie beyond their range.
template <class Sample>
HOST_DEVICE int nearest_level(int wide) {
  constexpr int kDropped = sizeof(Sample) == 1 ? 8 : 6;
  return (wide + (1 << kDropped) / 2) >> kDropped;
}

template <class Sample>
HOST_DEVICE Sample narrow_sample(int wide) {
  return static_cast<Sample>(clamp_to(nearest_level<Sample>(wide), 0, sizeof(Sample) == 1 ? 255 : 1023));
}

}  // namespace skysift
