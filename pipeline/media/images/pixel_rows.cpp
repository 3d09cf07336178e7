#include <fmt/format.h>

#include "pipeline/core/error.h"
#include "pipeline/core/picture.h"
#include "pipeline/media/images/encode_image.h"

namespace skysift {

PixelRows::PixelRows(Size size, int channels, std::span<const std::byte> pixels, int sample_bytes)
    : size(size), channels(channels), sample_bytes(sample_bytes), pixels_(pixels) {
  check_picture_size(size);
  if ((channels != 1 && channels != 3) || pixels.empty() ||
      pixels.size() != size.area() * channels * sample_bytes) {
    throw Error(fmt::format("{} bytes in {} channels are no gray or RGB image of {}x{}", pixels.size(),
                            channels, size.width, size.height));
  }
}

}  // namespace skysift
