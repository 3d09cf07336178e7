#pragma once

#include <cstdint>
#include <utility>

#include "pipeline/graph/stage.h"
#include "stages/common/kernels.h"
#include "stages/common/lanes.h"
#include "stages/frame/pictures.h"

namespace skysift {

/// Takes samples at their stored depth to 0..255.
struct YuvToRgb {
  float black, luma_gain, neutral;
  float red_from_v, green_from_u, green_from_v, blue_from_u;

  HOST_DEVICE Rgb operator()(float y, float u, float v) const {
    const float luma = (y - black) * luma_gain;
    u -= neutral;
    v -= neutral;
    return {to_byte(luma + red_from_v * v), to_byte(luma + green_from_u * u + green_from_v * v),
            to_byte(luma + blue_from_u * u)};
  }
};

/// The shares of red and of blue in the luma.
std::pair<double, double> luma_shares(ColorMatrix matrix);

/// For pictures that are not RGB.
struct FrameToColor {
  Pictures in;
  UprightPlane luma;
  UprightPlane blue;  ///< U. The samples of V lie `to_red` further on.
  int to_red;
  View<Rgb> out;
  YuvToRgb matrix;

  /// For any format. The back ends have faster ways for the common ones.
  template <class Sample>
  [[nodiscard]] HOST_DEVICE Rgb color_at(int x, int y, int frame) const {
    const Sample* samples = in.samples<Sample>(frame);
    const int site = blue.index_under(x, y);
    return matrix(samples[luma.index_of(x, y)], samples[site], samples[site + to_red]);
  }
};

/// The batch's pictures in colour, upright.
void enqueue_color(const Pictures& in, const View<Rgb>& out, int frames, const Kernels& kernels,
                   Queue& queue);

/// The stage that makes a gray or colour image of a decoded frame: upright, with square pixels.
StageType describe_frame(Kind kind, const Kernels& kernels);

}  // namespace skysift
