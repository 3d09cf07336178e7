#pragma once

#include <memory>

#include "library/skysift/image_view.h"
#include "pipeline/sources/picture_store.h"

namespace skysift {

/// Copies a caller's pictures into the device's memory, laid out as a decoder would leave them.
class ImageImporter {
 public:
  /// `keep_color` is as in a PictureStore.
  ImageImporter(Device& device, bool keep_color);

  /// Throws UsageError, with the cause alone, if the view is wrong.
  Picture import(const ImageView& image);

 private:
  Device& device_;
  const bool keep_color_;
  BufferPool pool_;
  std::unique_ptr<Queue> queue_;
  Buffer staging_;
  std::size_t staging_bytes_ = 0;
};

}  // namespace skysift
