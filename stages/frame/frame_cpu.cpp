#include <algorithm>
#include <bit>
#include <cstdlib>

#include "stages/cpu/parallel.h"
#include "stages/frame/frame.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/frame/frame_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::HWY_NAMESPACE {
namespace {

#include "stages/cpu/rgb_channels.inl"
#include "stages/frame/upright_tile.inl"

/// The chroma samples from `first` up to `end`, each with 2^kShift pixels.
template <class Sample, int kShift>
HWY_NOINLINE void convert_sites(const YuvToRgb matrix, const Sample* y, const Sample* u, const Sample* v,
                                int first, int end, RgbChannels* HWY_RESTRICT out) {
  for (int site = first; site < end; ++site) {
    for (int i = 0; i <= kShift; ++i) {
      const int x = site * (1 << kShift) + i;  // A shift of `site` would keep this from being vectorised.
      const Rgb color = matrix(y[x], u[site], v[site]);
      out->r[x] = color.r;
      out->g[x] = color.g;
      out->b[x] = color.b;
    }
  }
}

template <class Sample>
void convert_pixels(const FrameToColor& op, int frame, const Area& area) {
  for (int y = area.top; y < area.top + area.size.height; ++y) {
    for (int x = area.left; x < area.left + area.size.width; ++x) {
      op.out.row(y, frame)[x] = op.color_at<Sample>(x, y, frame);
    }
  }
}

/// The area's columns begin and end with those of chroma samples, which span one or two.
template <class Sample>
void convert_whole_sites(const FrameToColor& op, int frame, const Area& area) {
  static_assert(kLargestTile.width <= RgbChannels::kPixels);
  const UprightPlane& blue = op.blue;
  const int first_row = blue.row_under(area.top);
  const int rows = blue.row_under(area.top + area.size.height - 1) + 1 - first_row;
  const Area sites{blue.column_under(area.left), first_row, {area.size.width >> blue.shift_x, rows}};
  const Sample* samples = op.in.samples<Sample>(frame);
  const UprightTile<Sample> lumas(samples, op.luma, area);
  const UprightTile<Sample> blues(samples, blue, sites);
  const UprightTile<Sample> reds(samples + op.to_red, blue, sites);

  const auto convert = blue.shift_x == 0 ? convert_sites<Sample, 0> : convert_sites<Sample, 1>;
  RgbChannels channels;
  for (int row = 0; row < area.size.height; ++row) {
    const int site_row = blue.row_under(area.top + row) - first_row;
    Rgb* out = op.out.row(area.top + row, frame) + area.left;
    for (int x = 0; op.luma.is_transposed && x < area.size.width; x += 64 / sizeof(Rgb)) {
      __builtin_prefetch(out + x, 1, 2);  // The core loses its way in the output, too.
    }
    lumas.read_ahead(row);
    blues.read_ahead(site_row);
    reds.read_ahead(site_row);
    in_whole_vectors(sites.size.width, [&](int first, int end) {
      convert(op.matrix, lumas.row(row), blues.row(site_row), reds.row(site_row), first, end, &channels);
    });
    channels.join(area.size.width, out);
  }
}

template <class Sample>
void convert_tile(const FrameToColor& op, int frame, const Area& tile) {
  const int shift = op.blue.shift_x;
  // Half of a site may lie at either end. Wider sites are rare.
  const int before = shift > 1 ? tile.size.width : op.blue.lead_x;
  const int whole = (tile.size.width - before) >> shift << shift;
  const auto columns = [&](int first, int count) {
    return Area{tile.left + first, tile.top, {count, tile.size.height}};
  };
  if (whole > 0) {
    convert_whole_sites<Sample>(op, frame, columns(before, whole));
  }
  convert_pixels<Sample>(op, frame, columns(0, before));
  convert_pixels<Sample>(op, frame, columns(before + whole, tile.size.width - before - whole));
}

}  // namespace

void frame_to_color(const FrameToColor& op, int frames) {
  const auto convert = op.in.format.extra_bits > 0 ? convert_tile<std::uint16_t> : convert_tile<std::uint8_t>;
  for_each_tile(op.out.size, op.luma, {1, 1}, frames,
                [&](int frame, const Area& tile) { convert(op, frame, tile); });
}

}  // namespace skysift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift {

HWY_EXPORT(frame_to_color);

void run_on_cpu(const FrameToColor& op, int frames) {
  HWY_DYNAMIC_DISPATCH(frame_to_color)(op, frames);
}

}  // namespace skysift
#endif
