#include <algorithm>

#include "stages/cpu/parallel.h"
#include "stages/flow/flow.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/flow/flow_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::optical_flow::HWY_NAMESPACE {
namespace {

constexpr Size kRelaxTile{256, 96};
constexpr int kBandPixels = 8192;  ///< A thread takes about so many at a time.

// clang-format off
#include "stages/cpu/vectors.inl"
#include "stages/flow/site_cpu.inl"
#include "stages/flow/math.inl"
#include "stages/flow/relax_cpu.inl"
// clang-format on

/// Copies of the step and the buffers cannot alias the planes, so addresses are worked out once for a row.
template <class PerSite>
HWY_NOINLINE HWY_FLATTEN void compute_rows(const PerSite step, const Buffers buffers, int frame, int top,
                                           int bottom) {
  for (int y = top; y < bottom; ++y) {
    for (int x = 0; x < step.grid.size.width; x += kLanes) {
      compute(step, Site{buffers, frame, step.grid, x, y});
    }
  }
}

template <class PerSite>
void run(const PerSite& step, const Buffers& buffers, int frame) {
  const Size size = step.grid.size;
  const int rows = divide_up(kBandPixels, size.width);
  for_each_item(1, divide_up(size.height, rows), 1, [&](int /*frame*/, int band) {
    compute_rows(step, buffers, frame, band * rows, std::min((band + 1) * rows, size.height));
  });
}

void run(const Relax& step, const Buffers& buffers, int frame) {
  const int columns = divide_up(step.grid.size.width, kRelaxTile.width);
  const int rows = divide_up(step.grid.size.height, kRelaxTile.height);
  for_each_item(1, columns * rows, 1, [&](int /*frame*/, int tile) {
    TileSweeper(step, buffers.scratch[frame], tile % columns * kRelaxTile.width,
                tile / columns * kRelaxTile.height)
        .run();
  });
}

}  // namespace

void run_steps(const DenseFlow& op, int frame) {
  for (const Step& step : op.steps) {
    std::visit([&](const auto& which) { run(which, op.buffers, frame); }, step);
  }
}

}  // namespace skysift::optical_flow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {
namespace optical_flow {

HWY_EXPORT(run_steps);

}  // namespace optical_flow

void run_on_cpu(const DenseFlow& op, int frames) {
  using namespace optical_flow;
  // Each frame starts on a core of its own, since small steps have too few parts to share. Idle cores join
  // in.
  for_each_item(frames, 1, 1, [&](int frame, int /*only*/) { HWY_DYNAMIC_DISPATCH(run_steps)(op, frame); });
}

}  // namespace skysift
#endif
