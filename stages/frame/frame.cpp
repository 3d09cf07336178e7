#include "stages/frame/frame.h"

#include <utility>

#include "pipeline/graph/bits_option.h"
#include "stages/common/image_bytes.h"
#include "stages/frame/deep_frame.h"
#include "stages/frame/read_plane.h"
#include "stages/resize/resize.h"

namespace skysift {
namespace {

YuvToRgb yuv_to_rgb(const PictureFormat& format) {
  const auto [red, blue] = luma_shares(format.matrix);
  const double green = 1 - red - blue;
  const double unit = format.white() / 255.0;
  // In a gray picture the luma stands in for the chroma, and must count for nothing.
  const double chroma_gain =
      format.layout == PixelLayout::kLuma ? 0 : (format.full_range ? 1 : 255.0 / 224) / unit;
  const double red_from_v = 2 * (1 - red) * chroma_gain;
  const double blue_from_u = 2 * (1 - blue) * chroma_gain;
  return {.black = static_cast<float>(format.full_range ? 0 : 16 * unit),
          .luma_gain = static_cast<float>((format.full_range ? 1 : 255.0 / 219) / unit),
          .neutral = static_cast<float>(128 << format.extra_bits),
          .red_from_v = static_cast<float>(red_from_v),
          .green_from_u = static_cast<float>(-blue_from_u * blue / green),
          .green_from_v = static_cast<float>(-red_from_v * red / green),
          .blue_from_u = static_cast<float>(blue_from_u)};
}

void enqueue_upright(const PictureFormat& format, const Batch& batch, const PortData& out,
                     const Kernels& kernels, Queue& queue) {
  const Pictures pictures = pictures_of(batch, format);
  if (out.port->kind() == kColorImage) {
    enqueue_color(pictures, out.image<Rgb>(), batch.frames, kernels, queue);
  } else {
    kernels.launch(read_gray(pictures, out.image<std::uint8_t>()), batch.frames, queue);
  }
}

StagePlan plan_frame(Kind kind, const PlanContext& context, const Kernels& kernels) {
  const PictureFormat& format = context.format;
  if (kind == kGrayImage && bits_of(context.options) > 8) {
    return plan_deep_frame(format, kernels);
  }
  const Port output = Port::image(kind, format.displayed());
  if (format.upright() == format.displayed()) {
    return {.output = output, .enqueue = [&kernels, format](const Batch& batch, Queue& queue) {
              enqueue_upright(format, batch, batch.output, kernels, queue);
            }};
  }

  const Port upright = Port::image(kind, format.upright());
  const Resizer stretch(context.device, format.upright(), format.displayed(), channels_of(upright));
  const auto enqueue = [&kernels, format, upright, stretch](const Batch& batch, Queue& queue) {
    const PortData narrow{&upright, batch.scratch};
    enqueue_upright(format, batch, narrow, kernels, queue);
    const Strided<std::byte> scratch = batch.scratch.at<std::byte>(upright.bytes());
    kernels.launch(stretch.operation(image_bytes(narrow).read_only(), image_bytes(batch.output), scratch),
                   batch.frames, queue);
  };
  return {output, upright.bytes() + stretch.scratch_bytes(), enqueue};
}

}  // namespace

std::pair<double, double> luma_shares(ColorMatrix matrix) {
  switch (matrix) {
    case ColorMatrix::kBt709:
      return {0.2126, 0.0722};
    case ColorMatrix::kBt2020:
      return {0.2627, 0.0593};
    default:
      return {0.299, 0.114};
  }
}

void enqueue_color(const Pictures& in, const View<Rgb>& out, int frames, const Kernels& kernels,
                   Queue& queue) {
  const PictureFormat& format = in.format;
  const UprightPlane first = upright_plane(format, 0);
  if (format.layout == PixelLayout::kRgb) {
    kernels.launch(ReadPlane{.in = in, .plane = first, .form = SampleForm::kRgb, .out = untyped(out)}, frames,
                   queue);
    return;
  }
  const UprightPlane blue = upright_plane(format, 1);
  const int to_red = upright_plane(format, 2).origin - blue.origin;
  kernels.launch(FrameToColor{in, first, blue, to_red, out, yuv_to_rgb(format)}, frames, queue);
}

StageType describe_frame(Kind kind, const Kernels& kernels) {
  return {
      .name = "frame",
      .summary = "The decoded picture as a player shows it",
      .inputs = {},
      .output = kind,
      .arrays = kind == kColorImage ? "image uint8 (H, W, 3)" : "image uint8 or uint16 (H, W)",
      .options = {bits_option()},
      .plan = [kind, &kernels](const PlanContext& context) { return plan_frame(kind, context, kernels); },
  };
}

}  // namespace skysift
