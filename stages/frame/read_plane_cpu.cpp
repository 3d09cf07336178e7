#include <algorithm>
#include <bit>
#include <cstdlib>

#include "stages/cpu/parallel.h"
#include "stages/frame/read_plane.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/frame/read_plane_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

#include "stages/frame/upright_tile.inl"

// The compiler vectorises these two loops.

template <class Conversion, class Stored, class Sample>
HWY_NOINLINE void convert_samples(const Conversion conversion, const Stored* from, int first, int end,
                                  Sample* HWY_RESTRICT to) {
  for (int x = first; x < end; ++x) {
    to[x] = conversion(from[x]);
  }
}

template <int kWidth, class Conversion, class Stored, class Sample>
HWY_NOINLINE void convert_means(const Conversion conversion, const Stored* upper, const Stored* lower,
                                int first, int end, Sample* HWY_RESTRICT to) {
  for (std::ptrdiff_t x = first; x < end; ++x) {
    const std::ptrdiff_t left = x * kWidth;
    const std::ptrdiff_t right = left + kWidth - 1;
    to[x] = conversion.mean_of_four(upper[left] + upper[right] + lower[left] + lower[right]);
  }
}

template <class Op>
void read_tile(const Op& op, int frame, const Area& area) {
  using Stored = typename Op::Stored;
  const Size block = op.block;
  const Area source{area.left * block.width,
                    area.top * block.height,
                    {area.size.width * block.width, area.size.height * block.height}};
  const UprightTile<Stored> tile(op.in.template samples<Stored>(frame), op.plane, source);
  for (int y = 0; y < area.size.height; ++y) {
    tile.read_ahead(y);
    const Stored* upper = tile.row(y * block.height);
    auto* out = op.out.row(area.top + y, frame) + area.left;
    in_whole_vectors(area.size.width, [&](int first, int end) {
      if constexpr (Op::kTakesMeans) {
        const Stored* lower = tile.row((y + 1) * block.height - 1);
        block.width == 1 ? convert_means<1>(op.conversion, upper, lower, first, end, out)
                         : convert_means<2>(op.conversion, upper, lower, first, end, out);
      } else {
        convert_samples(op.conversion, upper, first, end, out);
      }
    });
  }
}

}  // namespace

void read_plane(const ReadPlane& op, int frames) {
  op.with_samples([&](const auto& typed) {
    for_each_tile(op.out.size, op.plane, op.block, frames,
                  [&](int frame, const Area& area) { read_tile(typed, frame, area); });
  });
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(read_plane);

void run_on_cpu(const ReadPlane& op, int frames) {
  HWY_DYNAMIC_DISPATCH(read_plane)(op, frames);
}

}  // namespace skysift
#endif
