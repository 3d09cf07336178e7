#include "stages/stereo/stereo_cpu.h"

#include <algorithm>
#include <atomic>

#include "stages/cpu/parallel.h"
#include "stages/stereo/agreement.h"
#include "stages/stereo/steps.h"
#include "stages/stereo/stereo.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/stereo/stereo_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::stereo::HWY_NAMESPACE {
namespace {

#include "stages/cpu/pointwise.inl"

/// Away from the view's edges nothing is clamped, so that part is vectorised.
template <class Pixel>
HWY_NOINLINE void smooth_row(const Smooth<Pixel> op, int y, int frame) {
  const Pixel* HWY_RESTRICT in = op.in.row(y, frame);
  std::uint16_t* HWY_RESTRICT out = op.out.row(y, frame);
  const int width = op.out.size.width;
  const int first = clamp_to(op.shift + 1, 0, width);
  const int end = clamp_to(op.shift + op.in.size.width - 1, first, width);
  std::fill(out, out + first, op(0, y, frame));
  for (int x = first; x < end; ++x) {
    out[x] = op.of(in[x - op.shift - 1], in[x - op.shift], in[x - op.shift + 1]);
  }
  std::fill(out + end, out + width, op(width - 1, y, frame));
}

struct Cpu {
  int frames;

  template <class Op>
  void map(const Op& op) const {
    run_pointwise(op, frames);
  }

  template <class Pixel>
  void map(const Smooth<Pixel>& op) const {
    for_each_item(frames, op.out.size.height, kRowGrain, [&](int frame, int y) { smooth_row(op, y, frame); });
  }

  template <class... Ops>
  void map_windows(const Ops&... ops) const {
    (map(ops), ...);
  }

  void measure_contrast(const Job& job) const {
    for (int frame = 0; frame < frames; ++frame) {
      std::uint32_t sum = 0;
      for (int index = 0; index < Contrast::kSamples; ++index) {
        sum += Contrast::sample(job, index, frame);
      }
      *job.ramp[frame] = Contrast::ramp(sum, job.settings);
    }
  }

  void judge_views(const Job& job) const {
    const Size grid = sample_grid(job.out.size);
    for (int frame = 0; frame < frames; ++frame) {
      Agreement& agreement = *job.agreement[frame] = {};
      for_each_item(1, grid.height, kRowGrain, [&](int /*frame*/, int row) {
        long long sums[Agreement::kSums] = {};
        for (int column = 0; column < grid.width; ++column) {
          add_sample(job, column, row, frame, sums);
        }
        for (int i = 0; i < Agreement::kSums; ++i) {
          std::atomic_ref(agreement.sums[i]) += sums[i];
        }
      });
      judge(agreement);
    }
  }

  void find_winners(const Job& job) const { find_winners_on_cpu(job, frames); }
  void remove_speckles(const Job& job) const { remove_speckles_on_cpu(job, frames); }
};

}  // namespace

void match_views(const Job& job, int frames) {
  run_steps(job, Cpu{frames});
}

}  // namespace skysift::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {
namespace stereo {

HWY_EXPORT(match_views);

}  // namespace stereo

void run_on_cpu(const Stereo& op, int frames) {
  using namespace stereo;
  HWY_DYNAMIC_DISPATCH(match_views)(op.job, frames);
}

}  // namespace skysift
#endif
