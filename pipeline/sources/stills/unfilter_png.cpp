#include "pipeline/sources/stills/unfilter_png.h"

#include <algorithm>
#include <vector>

#include "pipeline/core/error.h"

namespace skysift::png {
namespace {

enum Filter : std::uint8_t { kNone, kLeft, kAbove, kMean, kPaeth };

/// Compilers would make a branch of `?:`, which noise leads astray.
int if_negative(int test, int then, int otherwise) {
  return otherwise ^ ((then ^ otherwise) & test >> 31);
}

/// Of the three, the one nearest to left + above - corner. That is the corner only if it lies well between
/// the others. Each pixel waits for its left neighbour, and this form has the fewest steps from there.
int paeth(int left, int above, int corner) {
  const int pivot = 3 * corner - above - left;
  const int lack = if_negative(left - above, left - above, 0);
  const int low = above + lack;
  const int high = left - lack;
  return if_negative(low - pivot, if_negative(pivot - high, corner, low), high);
}

/// Goes through kChannels channels side by side, whose pixels are `step` apart.
template <int kChannels, class Predict>
void add_predictions(const std::uint8_t* in, const std::uint8_t* above, std::size_t bytes, std::size_t step,
                     std::uint8_t* __restrict out, const Predict& predict) {
  int lefts[kChannels]{};
  int corners[kChannels]{};
  for (std::size_t at = 0; at < bytes; at += step) {
#pragma GCC unroll 4
    for (int channel = 0; channel < kChannels; ++channel) {
      const int up = above[at + channel];
      lefts[channel] = (in[at + channel] + predict(lefts[channel], up, corners[channel])) & 0xFF;
      corners[channel] = up;
      out[at + channel] = static_cast<std::uint8_t>(lefts[channel]);
    }
  }
}

template <int kChannels>
void unfilter_row(const std::uint8_t* row, const std::uint8_t* above, std::size_t bytes, int pixel_bytes,
                  std::uint8_t* out) {
  const std::uint8_t* in = row + 1;
  const auto add = [&](const auto& predict) {
    for (int first = 0; first < pixel_bytes; first += kChannels) {
      add_predictions<kChannels>(in + first, above + first, bytes, pixel_bytes, out + first, predict);
    }
  };
  switch (row[0]) {
    case kNone:
      std::copy_n(in, bytes, out);
      break;
    case kLeft:
      add([](int left, int /*up*/, int /*corner*/) { return left; });
      break;
    case kAbove:
      std::transform(in, in + bytes, above, out, std::plus());
      break;
    case kMean:
      add([](int left, int up, int /*corner*/) { return (left + up) >> 1; });
      break;
    case kPaeth:
      add([](int left, int up, int corner) { return paeth(left, up, corner); });
      break;
    default:
      throw Error("the picture is damaged");
  }
}

}  // namespace

void unfilter(const std::uint8_t* rows, Size size, int pixel_bytes, std::uint8_t* out, std::size_t pitch) {
  const std::size_t row_bytes = static_cast<std::size_t>(size.width) * pixel_bytes;
  auto* unfilter_one = pixel_bytes % 2 == 0 ? unfilter_row<2> : unfilter_row<1>;
  unfilter_one = pixel_bytes % 3 == 0 ? unfilter_row<3> : unfilter_one;
  const std::vector<std::uint8_t> black(row_bytes);
  for (int y = 0; y < size.height; ++y, rows += 1 + row_bytes, out += pitch) {
    unfilter_one(rows, y > 0 ? out - pitch : black.data(), row_bytes, pixel_bytes, out);
  }
}

}  // namespace skysift::png
