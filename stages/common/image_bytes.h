#pragma once

#include <cstdint>

#include "pipeline/graph/stage.h"

namespace skysift {

inline int channels_of(const Port& image) {
  return image.kind() == kColorImage ? sizeof(Rgb) : 1;
}

/// A gray or colour image as rows of bytes, for operations that treat all channels alike.
inline View<std::uint8_t> image_bytes(const PortData& image) {
  const Size size = image.port->image_size();
  const int row_bytes = size.width * channels_of(*image.port);
  return {image.array<std::uint8_t>(0), {row_bytes, size.height}, row_bytes};
}

}  // namespace skysift
