#include "stages/retarget/mask.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/error.h"
#include "pipeline/core/host_device.h"
#include "pipeline/graph/read_once.h"
#include "pipeline/sources/stills/still_decoder.h"
#include "stages/cpu/written_kernels.h"

namespace skysift::retarget {
namespace {

Mask read_gray(const std::string& path) {
  const std::unique_ptr<Device> host = make_host_device();
  BufferPool pool(*host, 0);
  const Picture picture = StillDecoder({*host, pool, /*keep_color=*/false}).decode(path).picture;
  const Size size = picture.format.upright();
  Mask gray{size, std::vector<std::uint8_t>(size.area())};
  const View<std::uint8_t> out{{reinterpret_cast<std::byte*>(gray.pixels.data())}, size, size.width};
  run_on_cpu(skysift::read_gray({{picture.pixels.get()}, picture.format}, out), 1);
  return gray;
}

Mask decode_mask(const std::string& path) {
  try {
    Mask mask = read_gray(path);
    const auto [darkest, brightest] = std::ranges::minmax(mask.pixels);
    if (darkest == brightest) {
      throw Error(
          "it is all one shade; paint what to protect in white, on black rather than on transparency");
    }
    // Masks come as 0 and 255, as 0 and 1, and in colour.
    const int middle = (darkest + brightest) / 2;
    for (std::uint8_t& pixel : mask.pixels) {
      pixel = pixel > middle ? 255 : 0;
    }
    return mask;
  } catch (const Error& error) {
    throw Error(fmt::format("mask {}: {}", path, error.what()));
  }
}

}  // namespace

Mask read_mask(const std::string& path) {
  static ReadOnce<Mask> mask_of(decode_mask);
  return mask_of(path);
}

void check_mask_fits(std::string_view name, Size mask, Size image) {
  // One of its sides may have been rounded, even to a multiple of 16.
  constexpr double kTolerance = 0.03;
  const double stretch = (1.0 * mask.width / mask.height) / (1.0 * image.width / image.height);
  if (std::abs(stretch - 1) > kTolerance + 1.0 / std::min(mask.width, mask.height)) {
    throw Error(fmt::format("mask {} is {}x{}, which does not have the proportions of the picture's {}x{}",
                            name, mask.width, mask.height, image.width, image.height));
  }
}

}  // namespace skysift::retarget
