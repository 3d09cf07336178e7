#pragma once

#include "pipeline/core/buffer_pool.h"
#include "pipeline/core/device.h"
#include "pipeline/core/picture.h"

namespace skysift {

/// A picture in the device's memory.
struct Picture {
  PictureFormat format;
  Buffer pixels;
  bool is_condensed = false;  ///< A Condenser has put results in place of the pixels.
};

/// Where decoders put their pictures.
struct PictureStore {
  Device& device;
  BufferPool& pool;
  bool keep_color;  ///< If false, YUV pictures are stored as PixelLayout::kLuma.
  /// If false, deep samples only have to give the right 8 bits: RGB is stored as PixelLayout::kRgb, and full
  /// range is scaled. If true, they keep their values.
  bool keep_depth = false;
};

}  // namespace skysift
