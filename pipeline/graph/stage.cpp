#include "pipeline/graph/stage.h"

#include <utility>

namespace skysift {

Port::Port(Kind kind, std::vector<ArraySpec> arrays, bool is_list) : kind_(kind), arrays_(std::move(arrays)) {
  BlockLayout layout;
  if (is_list) {
    length_offset_ = layout.add(sizeof(int));
  }
  for (const ArraySpec& array : arrays_) {
    offsets_.push_back(layout.add(array.bytes()));
  }
  bytes_ = layout.size();
}

Port Port::image(Kind kind, Size size) {
  check_picture_size(size);
  std::vector<std::size_t> shape{static_cast<std::size_t>(size.height), static_cast<std::size_t>(size.width)};
  if (kind == kColorImage) {
    shape.push_back(sizeof(Rgb));
  }
  Port port(kind, {{"image", kUint8, std::move(shape)}});
  port.placement.size = size;
  return port;
}

Size Port::image_size() const {
  const std::vector<std::size_t>& shape = arrays_.front().shape;
  return {static_cast<int>(shape[1]), static_cast<int>(shape[0])};
}

}  // namespace skysift
