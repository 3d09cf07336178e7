#include "stages/grayscale/grayscale.h"

#include "pipeline/graph/bits_option.h"
#include "pipeline/graph/kinds.h"
#include "pipeline/graph/pass_on.h"
#include "stages/common/image_bytes.h"
#include "stages/frame/read_plane.h"

namespace skysift {
namespace {

Port gray_port(const Options& options, Size size) {
  switch (bits_of(options)) {
    case 16:
      return Port::plane(kGray16Image, "image", kUint16, size);
    case 32:
      return Port::plane(kGray32Image, "image", kUint32, size);
    default:
      return Port::image(kGrayImage, size);
  }
}

Pictures as_pictures(const PortData& image, int frames, int deep_white) {
  const Kind kind = image.port->kind();
  Pictures pictures{.data = {},
                    .format = {.stored = image.port->image_size(),
                               .layout = kind == kColorImage ? PixelLayout::kRgb : PixelLayout::kLuma,
                               .full_range = true,
                               .orientation = {}}};
  if (kind == kGray16Image) {
    pictures.format.extra_bits = 8;
    pictures.format.padding_bits = padding_bits_for(deep_white);
  }
  for (int frame = 0; frame < frames; ++frame) {
    pictures.data[frame] = image.memory[frame];
  }
  return pictures;
}

/// `deep_white` is that of 16-bit images, whether read or written.
void enqueue_gray(const Batch& batch, int deep_white, const Kernels& kernels, Queue& queue) {
  const PortData& in = batch.inputs[0];
  const PortData& out = batch.output;
  const Pictures pictures = as_pictures(in, batch.frames, deep_white);
  if (out.port->kind() == kGray32Image) {
    const GrayTo32Bits widen{in.array<const std::byte>(0), pixel_bytes_of(*in.port),
                             out.image<std::uint32_t>(),
                             rescaling(wide_white(pictures.format), deep_white, 0)};
    kernels.launch(widen, batch.frames, queue);
  } else if (out.port->kind() == kGray16Image) {
    kernels.launch(read_deep_gray(pictures, out.image<std::uint16_t>(), deep_white), batch.frames, queue);
  } else {
    kernels.launch(read_gray(pictures, out.image<std::uint8_t>()), batch.frames, queue);
  }
}

StagePlan plan_grayscale(const PlanContext& context, const Kernels& kernels) {
  const Port& input = context.inputs[0];
  const Port output = gray_port(context.options, input.image_size());
  if (output.kind() == input.kind()) {
    return {.output = output, .enqueue = PassOn{}};
  }
  return {.output = output,
          .enqueue = [&kernels, white = deep_gray_white(context.format)](const Batch& batch, Queue& queue) {
            enqueue_gray(batch, white, kernels, queue);
          }};
}

}  // namespace

StageType GrayTo32Bits::describe(const Kernels& kernels) {
  return {
      .name = "grayscale",
      .summary = "The luma of a frame in full range, or the gray of a colour image",
      .inputs = {{kColorImage, kGrayImage, kGray16Image}},
      .output = kGrayImage,
      .arrays = "image uint8 (H, W), or uint16 or uint32",
      .options = {bits_option()},
      .fidelity = Fidelity::kKeepsGeometry,
      .plan = [&kernels](const PlanContext& context) { return plan_grayscale(context, kernels); },
      .frame_as = kGrayImage,
      .output_for =
          [](const Options& options, std::span<const Kind> /*inputs*/) {
            return gray_port(options, {1, 1}).kind();
          },
  };
}

}  // namespace skysift
