#pragma once

#include "stages/stereo/prepare.h"
#include "stages/stereo/refine.h"

namespace skysift::stereo {

template <class Backend>
void smooth(const Backend& backend, GrayPixels in, Size size, View<std::uint16_t> out, int shift) {
  if (in.is_deep) {
    backend.map(Smooth<std::uint16_t>{{in.pixels.at<const std::uint16_t>(0), size, size.width}, out, shift});
  } else {
    backend.map(Smooth<std::uint8_t>{{in.pixels.at<const std::uint8_t>(0), size, size.width}, out, shift});
  }
}

/// The steps in their order. A back end maps pointwise operations, and has kernels of its own for the other
/// four. The operations of one `map_windows` read one smoothed view, and write planes of one size.
template <class Backend>
void run_steps(const Job& job, const Backend& backend) {
  const Settings& settings = job.settings;
  const Size size = job.out.size;

  smooth(backend, job.left, size, job.smooth_left, kCodeReach);
  smooth(backend, job.right, size, job.smooth_right, kCodeReach + settings.max_disparity());
  backend.measure_contrast(job);
  const View<const std::uint16_t> left = job.smooth_left.read_only();
  backend.map_windows(Encode{left, job.left_codes, 0, size.width},
                      Penalize<kForward>{left, job.penalties[kForward], job.ramp, settings.p2},
                      Penalize<kBackward>{left, job.penalties[kBackward], job.ramp, settings.p2});
  backend.map_windows(
      Encode{job.smooth_right.read_only(), job.right_codes, settings.max_disparity(), size.width});
  backend.map(ClearClaims{job.claims});

  backend.find_winners(job);

  backend.map(CrossCheck{job.winners, job.claims, job.checked, settings});
  backend.map(Median{job.checked, job.filtered});
  if (settings.speckle > 0) {
    backend.remove_speckles(job);
  }
  if (settings.check_views) {
    backend.judge_views(job);
  }
  backend.map(Finish{job.filtered, job.out, job.agreement, settings});
}

}  // namespace skysift::stereo
