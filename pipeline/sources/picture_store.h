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
  /// If false, deep RGB only has to give the right 8 bits, and is stored as PixelLayout::kRgb. If true, it is
  /// stored as YUV of 16 bits.
  bool keep_depth = false;
};

}  // namespace skysift
