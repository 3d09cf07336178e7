#include "stages/frame/pictures.h"

#include <algorithm>
#include <utility>

namespace skysift {
namespace {

/// A plane along one of its sides.
struct PlaneSide {
  int pixels;
  int shift;
  int step;
  int lead = 0;

  /// Returns how far that moves the first sample.
  int mirror() {
    const int samples = divide_up(pixels, 1 << shift);
    lead = (samples << shift) - pixels;
    return (samples - 1) * std::exchange(step, -step);
  }
};

}  // namespace

Pictures pictures_of(const Batch& batch, const PictureFormat& format) {
  Pictures pictures{.data = {}, .format = format};
  std::ranges::copy(batch.pictures, pictures.data);
  return pictures;
}

UprightPlane upright_plane(const PictureFormat& format, int plane) {
  const Size stored = format.stored;
  const bool is_paired = format.layout == PixelLayout::kSemiPlanar;
  PlaneSide across{stored.width, 0, 1};
  PlaneSide down{stored.height, 0, stored.width};
  int origin = 0;
  if (plane > 0 && (is_paired || format.layout == PixelLayout::kPlanar)) {
    const int step = is_paired ? 2 : 1;
    across = {stored.width, format.chroma_shift_x, step};
    down = {stored.height, format.chroma_shift_y, step * format.chroma().width};
    origin = static_cast<int>(stored.area() + (plane - 1) * (is_paired ? 1 : format.chroma().area()));
  }
  const Orientation& turn = format.orientation;
  if (turn.transpose) {
    std::swap(across, down);
  }
  origin += turn.mirror_x ? across.mirror() : 0;
  origin += turn.mirror_y ? down.mirror() : 0;
  return {origin, across.step, down.step, across.shift, down.shift, across.lead, down.lead, turn.transpose};
}

}  // namespace skysift
