#include <algorithm>
#include <cstring>

#include "stages/cpu/parallel.h"
#include "stages/draw/draw.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/draw/draw_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

constexpr Size kTile{2048, 32};
/// Rows go in whole steps, which the compiler vectorises. A mark leaves a depth of 0 beyond its edges.
constexpr int kStep = 16;

HWY_NOINLINE void trace_row(const KeypointMark mark, const Pen pen, int y, int* HWY_RESTRICT depths) {
  const int count = round_up(mark.right - mark.left, kStep);
  for (int i = 0; i < count; ++i) {
    depths[i] = std::max(depths[i], pen.depth(mark.distance_to(mark.left + i, y)));
  }
}

/// Paints over `pixels`, and leaves the depths at 0.
void paint_row(const Pen pen, int* depths, int count, Rgb* pixels) {
  for (int first = 0; first < count; first += kStep) {
    static constexpr int kUntouched[kStep] = {};
    if (std::memcmp(depths + first, kUntouched, sizeof(kUntouched)) == 0) {
      continue;
    }
    for (int x = first; x < std::min(first + kStep, count); ++x) {
      if (depths[x] > 0) {
        pixels[x] = pen.paint(pixels[x], depths[x]);
      }
    }
  }
  std::fill_n(depths, count + kStep, 0);
}

void copy_ground(const Draw& op, int y, int frame) {
  const std::uint8_t* ground = op.ground.row(y, frame);
  Rgb* HWY_RESTRICT out = op.out.row(y, frame);
  if (op.channels == 1) {
    std::transform(ground, ground + op.out.size.width, out, [](std::uint8_t gray) {
      return Rgb{gray, gray, gray};
    });
  } else {
    std::memcpy(out, ground, op.ground.size.width);
  }
}

void draw_band(const Draw& op, int frame, int top) {
  const Size size = op.out.size;
  const int bottom = std::min(top + kTile.height, size.height);
  for (int y = top; y < bottom; ++y) {
    copy_ground(op, y, frame);
  }
  int depths[kTile.height][kTile.width + kStep] = {};
  for (int left = 0; left < size.width; left += kTile.width) {
    for (int index = 0; index < op.count(frame); ++index) {
      if (KeypointMark mark = op.mark(index, frame); mark.cut_to(left, top, kTile)) {
        for (int y = mark.top; y < mark.bottom; ++y) {
          trace_row(mark, op.pen, y, &depths[y - top][mark.left - left]);
        }
      }
    }
    for (int y = top; y < bottom; ++y) {
      paint_row(op.pen, depths[y - top], std::min(kTile.width, size.width - left),
                op.out.row(y, frame) + left);
    }
  }
}

}  // namespace

void draw_frames(const Draw& op, int frames) {
  for_each_item(frames, divide_up(op.out.size.height, kTile.height), 1,
                [&](int frame, int band) { draw_band(op, frame, band * kTile.height); });
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(draw_frames);

void run_on_cpu(const Draw& op, int frames) {
  HWY_DYNAMIC_DISPATCH(draw_frames)(op, frames);
}

}  // namespace skysift
#endif
