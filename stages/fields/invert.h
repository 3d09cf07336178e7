#pragma once

#include <cstddef>
#include <vector>

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"
#include "stages/fields/vector.h"

namespace skysift {

/// Sends each vector, turned round, to the pixel that it points at. Of those that land on one pixel, the
/// first in the order of rows wins. A pixel that none reaches is invalid.
struct InvertField {
  View<const FieldVector> in;
  View<const FieldVector> prior;  ///< Of size 0 if there is none.
  View<FieldVector> out;
  Strided<std::byte> scratch;
  PixelPoint in_origin;
  PixelPoint prior_origin;
  PixelPoint out_origin;

  static constexpr int kNowhere = -1;

  /// Where `vector`, from (x, y), ends in a field that lies at `origin`.
  [[nodiscard]] HOST_DEVICE FieldVector end_of(FieldVector vector, int x, int y, PixelPoint origin) const {
    return (vector + (in_origin + PixelPoint{x, y})) - origin;
  }

  /// The pixel of `out` that `vector`, from (x, y), lands on; both are kNowhere if there is none.
  [[nodiscard]] HOST_DEVICE PixelPoint landing(FieldVector vector, int x, int y) const {
    const FieldVector end = end_of(vector, x, y, out_origin);
    const bool lands = is_inside(end, out.size);
    // Doubling is exact, unlike adding a half. Halves go up.
    const auto nearest = [&](float place) {
      return (static_cast<int>(choose(lands, 2 * place, -3.0F)) + 1) >> 1;
    };
    return {nearest(end.x), nearest(end.y)};
  }

  [[nodiscard]] HOST_DEVICE bool has_prior() const { return prior.size.width > 0; }

  /// The index in `prior` of the pixel under the end of `vector`, or kNowhere.
  [[nodiscard]] HOST_DEVICE int index_in_prior(FieldVector vector, int x, int y) const {
    const FieldVector end = end_of(vector, x, y, prior_origin);
    const FieldVector at = choose(is_inside(end, prior.size), end, {kNowhere, 0});
    return static_cast<int>(at.y) * prior.pitch + static_cast<int>(at.x);
  }

  /// Invalid for kNowhere.
  [[nodiscard]] HOST_DEVICE FieldVector prior_at(int index, int frame) const {
    return index == kNowhere ? invalid_vector() : prior.pixels[frame][index];
  }

  /// What `vector` leaves where it lands, if the prior has `known` there.
  HOST_DEVICE static FieldVector reversed(FieldVector vector, FieldVector known = invalid_vector()) {
    return choose(is_valid(known), known, {-vector.x, -vector.y});
  }

  /// `invert` and `invert_with_prior`.
  static std::vector<StageType> describe(const Kernels& kernels);
};

}  // namespace skysift
