#include "pipeline/sources/software/unfinished_marks.h"

#include <algorithm>
#include <cstring>

#include "pipeline/media/libav.h"

namespace skysift::av {
namespace {

constexpr std::uint64_t kMark = 0x907DC817E15AFB03;
constexpr int kMarkPixels = sizeof(kMark);  // Half as many if they are deep.
constexpr int kSmallestBlock = 16;          // Of those that slices are made of.
constexpr int kInset = 4;                   // A neighbour's deblocking reaches three pixels into a block.

/// Calls `visit` with the place of each mark.
template <class Visit>
void for_each_mark(const AVFrame& picture, const Visit& visit) {
  const std::ptrdiff_t step = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(picture.format))->comp[0].step;
  for (std::ptrdiff_t y = kInset; y < picture.height && picture.width >= kMarkPixels; y += kSmallestBlock) {
    std::uint8_t* row = picture.data[0] + y * picture.linesize[0];
    for (int x = kInset; x < picture.width; x += kSmallestBlock) {
      visit(row + std::min(x, picture.width - kMarkPixels) * step);
    }
  }
}

}  // namespace

void put_marks(AVFrame& picture) {
  for_each_mark(picture, [](std::uint8_t* place) { std::memcpy(place, &kMark, sizeof(kMark)); });
}

bool has_a_mark_left(const AVFrame& picture) {
  bool is_left = false;
  for_each_mark(
      picture, [&](const std::uint8_t* place) { is_left |= std::memcmp(place, &kMark, sizeof(kMark)) == 0; });
  return is_left;
}

}  // namespace skysift::av
