#include "stages/frame/deep_frame.h"

#include "pipeline/graph/kinds.h"
#include "stages/frame/read_plane.h"

namespace skysift {

StagePlan plan_deep_frame(const PictureFormat& format, const Kernels& kernels) {
  const Port upright = Port::plane(kGray16Image, "image", kUint16, format.upright());
  const bool is_stretched = format.upright() != format.displayed();
  const auto enqueue = [=, &kernels](const Batch& batch, Queue& queue) {
    const View<std::uint16_t> out = batch.output.image<std::uint16_t>();
    const View<std::uint16_t> luma =
        is_stretched ? PortData{&upright, batch.scratch}.image<std::uint16_t>() : out;
    kernels.launch(read_deep_gray(pictures_of(batch, format), luma, deep_gray_white(format)), batch.frames,
                   queue);
    if (is_stretched) {
      kernels.launch(StretchDeepGray{luma.read_only(), out}, batch.frames, queue);
    }
  };
  return {Port::plane(kGray16Image, "image", kUint16, format.displayed()), is_stretched ? upright.bytes() : 0,
          enqueue};
}

}  // namespace skysift
