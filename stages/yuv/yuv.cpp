#include "stages/yuv/yuv.h"

#include <cmath>

#include "stages/common/image_bytes.h"
#include "stages/frame/frame.h"

namespace skysift {
namespace {

/// The output's form.
struct Planes {
  Size size;
  int shift_x = 1;
  int shift_y = 1;
  bool is_deep = false;
  YuvCoding coding;

  [[nodiscard]] Size size_of(int plane) const {
    return plane == 0 ? size : Size{size.width >> shift_x, size.height >> shift_y};
  }

  [[nodiscard]] Port port() const {
    const auto array = [&](const char* name, int plane) {
      return Port::plane(kYuvPlanes, name, is_deep ? kUint16 : kUint8, size_of(plane)).arrays().front();
    };
    Port port(kYuvPlanes,
              {array("y", 0), array("u", 1), array("v", 2), {"coding", kUint8, {sizeof(coding)}}});
    port.placement.size = size;
    return port;
  }
};

bool is_even(Size size) {
  return size.width % 2 == 0 && size.height % 2 == 0;
}

/// A picture's own matrix and range are kept, so that its colours come back to the samples that they were.
ColorMatrix matrix_for(const PictureFormat& format) {
  const bool has_chroma = format.layout == PixelLayout::kPlanar || format.layout == PixelLayout::kSemiPlanar;
  return has_chroma ? format.matrix : ColorMatrix::kBt709;
}

Planes planes_420(Size size, const PlanContext& context) {
  const PictureFormat& format = context.format;
  const std::string& bits = context.options.text("bits");
  return {.size = {round_up(size.width, 2), round_up(size.height, 2)},
          .is_deep = bits == "10" || (bits == "auto" && format.extra_bits > 0),
          .coding = {YuvCoding::code_of(matrix_for(format)),
                     format.full_range && format.layout != PixelLayout::kRgb}};
}

Planes planes_for_image(const Port& image, const PlanContext& context) {
  const Size size = image.image_size();
  Planes planes = planes_420(size, context);
  if (context.options.flag("lossless")) {
    const bool is_gray = image.kind() == kGrayImage;
    const int shift = is_gray && is_even(size) ? 1 : 0;
    planes = {
        size, shift, shift, /*is_deep=*/false, {is_gray ? planes.coding.matrix : YuvCoding::kGbr, true}};
  }
  return planes;
}

/// Whether the picture's chroma samples, once upright, are those of planes with these shifts.
bool has_chroma_grid(const PictureFormat& format, int shift_x, int shift_y) {
  const Size size = format.upright();
  const bool swaps = format.orientation.transpose;
  return format.layout != PixelLayout::kLuma && size.width % (1 << shift_x) == 0 &&
         size.height % (1 << shift_y) == 0 && format.chroma_shift_x == (swaps ? shift_y : shift_x) &&
         format.chroma_shift_y == (swaps ? shift_x : shift_y);
}

Planes planes_for_picture(const PlanContext& context) {
  const PictureFormat& format = context.format;
  Planes planes = planes_420(format.upright(), context);
  if (context.options.flag("lossless")) {
    planes.size = format.upright();
    planes.is_deep = format.extra_bits > 0;
    if (!has_chroma_grid(format, 1, 1) && !(format.layout == PixelLayout::kLuma && is_even(planes.size))) {
      planes.shift_x = has_chroma_grid(format, 1, 0) ? 1 : 0;
      planes.shift_y = 0;
    }
  }
  return planes;
}

void enqueue_coding(const Planes& planes, const Batch& batch, const Kernels& kernels, Queue& queue) {
  const View<YuvCoding> out{batch.output.array<YuvCoding>(kYuvCodingArray), {1, 1}, 1};
  kernels.launch(WriteYuvCoding{out, planes.coding}, batch.frames, queue);
}

/// Green takes up what rounding leaves, so that every gray has exactly neutral chroma.
void set_weights(ImageToYuv& op, const Planes& planes, ColorMatrix matrix) {
  constexpr int kOne = 1 << 16;
  const int depth_unit = planes.is_deep ? 4 : 1;
  const bool is_full = planes.coding.full_range;
  const int highest = 256 * depth_unit - 1;
  const double level = is_full ? highest / 255.0 : depth_unit;
  const auto weights = [&](double gain, double red, double blue, int total, int zero) {
    const auto fixed = [&](double share) {
      return static_cast<int>(std::lround(share * gain * level * kOne));
    };
    return YuvWeights{fixed(red), fixed(total) - fixed(red) - fixed(blue), fixed(blue),
                      zero * depth_unit * kOne + kOne / 2, highest};
  };
  constexpr double kMeanOfFour = 0.25;
  if (planes.coding.matrix == YuvCoding::kGbr) {
    op.luma = weights(1, 0, 0, 1, 0);
    op.blue = weights(kMeanOfFour, 0, 1, 1, 0);
    op.red = weights(kMeanOfFour, 1, 0, 1, 0);
    return;
  }
  const auto [red, blue] = luma_shares(matrix);
  const double chroma_gain = (is_full ? 1 : 224.0 / 255) * kMeanOfFour;
  op.luma = weights(is_full ? 1 : 219.0 / 255, red, blue, 1, is_full ? 0 : 16);
  op.blue = weights(chroma_gain, -red / (2 * (1 - blue)), 0.5, 0, 128);
  op.red = weights(chroma_gain, 0.5, -blue / (2 * (1 - red)), 0, 128);
}

StagePlan plan_from_image(const Port& image, const PlanContext& context, const Kernels& kernels) {
  const Planes planes = planes_for_image(image, context);
  ImageToYuv settled{};
  settled.in_size = image.image_size();
  settled.channels = channels_of(image);
  settled.size = planes.size;
  settled.shift = planes.shift_x;
  settled.is_deep = planes.is_deep;
  set_weights(settled, planes, matrix_for(context.format));
  const auto enqueue = [&kernels, planes, settled](const Batch& batch, Queue& queue) {
    ImageToYuv op = settled;
    op.in = batch.inputs[0].array<const std::uint8_t>(0);
    op.y = batch.output.array<std::byte>(0);
    op.u = batch.output.array<std::byte>(1);
    op.v = batch.output.array<std::byte>(2);
    kernels.launch(op, batch.frames, queue);
    enqueue_coding(planes, batch, kernels, queue);
  };
  return {.output = planes.port(), .enqueue = enqueue};
}

/// For pictures that are RGB, or have to be stretched: the colour image is made in the scratch memory.
StagePlan plan_through_rgb(const PlanContext& context, const Kernels& kernels) {
  const StagePlan to_rgb = describe_frame(kColorImage, kernels).plan(context);
  const StagePlan to_yuv = plan_from_image(to_rgb.output, context, kernels);
  const auto enqueue = [to_rgb, to_yuv](const Batch& batch, Queue& queue) {
    const PortData image{&to_rgb.output, batch.scratch};
    to_rgb.enqueue(
        {batch.frames, batch.pictures, {}, image, batch.scratch.at<std::byte>(to_rgb.output.bytes())}, queue);
    to_yuv.enqueue({batch.frames, {}, {&image, 1}, batch.output, {}}, queue);
  };
  return {to_yuv.output, to_rgb.output.bytes() + to_rgb.scratch_bytes, enqueue};
}

template <class Sample>
void enqueue_plane(const Pictures& pictures, const Planes& planes, int index, const Batch& batch,
                   const Kernels& kernels, Queue& queue) {
  const Size whole = planes.size_of(index);
  const auto part = [&](int left, int top, Size size) {
    const std::size_t offset = (Size{whole.width, top}.area() + left) * sizeof(Sample);
    return View<Sample>{batch.output.array<std::byte>(index).at<Sample>(offset), size, whole.width};
  };
  if (index > 0 && pictures.format.layout == PixelLayout::kLuma) {
    kernels.launch(NeutralPlane<Sample>{part(0, 0, whole)}, batch.frames, queue);
    return;
  }
  const Size upright = pictures.format.upright();
  const UprightPlane plane = upright_plane(pictures.format, index);
  const int shift_x = index == 0 ? 0 : planes.shift_x;
  const int shift_y = index == 0 ? 0 : planes.shift_y;
  const Rescaling rescale = rescaling_to_narrow(pictures.format, index, planes.is_deep);

  // The samples that are made of whole samples of the picture take the fast way.
  const bool fits =
      shift_x >= plane.shift_x && shift_y >= plane.shift_y && plane.lead_x == 0 && plane.lead_y == 0;
  const auto blocks_in = [](int pixels, int from_shift, int to_shift) {
    return divide_up(pixels, 1 << from_shift) >> (to_shift - from_shift);
  };
  const Size inner = fits ? Size{blocks_in(upright.width, plane.shift_x, shift_x),
                                 blocks_in(upright.height, plane.shift_y, shift_y)}
                          : Size{};
  if (inner.area() > 0) {
    const ReadPlane read{.in = pictures,
                         .plane = plane,
                         .block = {1 << (shift_x - plane.shift_x), 1 << (shift_y - plane.shift_y)},
                         .form = sizeof(Sample) == 1 ? SampleForm::kByte : SampleForm::kTenBits,
                         .rescale = rescale,
                         .out = untyped(part(0, 0, inner))};
    kernels.launch(read, batch.frames, queue);
  }
  const auto enqueue_rest = [&](int left, int top, Size size) {
    if (size.area() > 0) {
      const PlaneMean<Sample> mean{pictures, plane,  part(left, top, size), left, top, shift_x, shift_y,
                                   upright,  rescale};
      kernels.launch(mean, batch.frames, queue);
    }
  };
  enqueue_rest(inner.width, 0, {whole.width - inner.width, inner.height});
  enqueue_rest(0, inner.height, {whole.width, whole.height - inner.height});
}

StagePlan plan_from_picture(const PlanContext& context, const Kernels& kernels) {
  const Planes planes = planes_for_picture(context);
  const auto enqueue = [&kernels, planes, format = context.format](const Batch& batch, Queue& queue) {
    const Pictures pictures = pictures_of(batch, format);
    for (int plane = 0; plane < 3; ++plane) {
      (planes.is_deep ? enqueue_plane<std::uint16_t> : enqueue_plane<std::uint8_t>)(pictures, planes, plane,
                                                                                    batch, kernels, queue);
    }
    enqueue_coding(planes, batch, kernels, queue);
  };
  return {.output = planes.port(), .enqueue = enqueue};
}

StagePlan plan_yuv(const PlanContext& context, const Kernels& kernels) {
  if (!context.inputs.empty()) {
    return plan_from_image(context.inputs[0], context, kernels);
  }
  const PictureFormat& format = context.format;
  const bool needs_rgb = format.layout == PixelLayout::kRgb || format.upright() != format.displayed();
  return needs_rgb ? plan_through_rgb(context, kernels) : plan_from_picture(context, kernels);
}

}  // namespace

StageType ImageToYuv::describe(const Kernels& kernels) {
  return {
      .name = "yuv",
      .summary =
          "The planes that a video encoder takes, of an image or, with no input, of the decoded picture",
      .inputs = {{kColorImage, kGrayImage}},
      .output = kYuvPlanes,
      .arrays = "y uint8 or uint16 (H, W); u, v the same (H/2, W/2); coding uint8 (2)",
      .options = {{"bits", Choice{{"auto", "8", "10"}}, "8", "auto is 10 if the source has more than 8"},
                  {"lossless", Flag{}, "false", "Choose the size, depth and chroma that keep every value"}},
      .plan = [&kernels](const PlanContext& context) { return plan_yuv(context, kernels); },
      .optional_inputs = 1,
  };
}

}  // namespace skysift
