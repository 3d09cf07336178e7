#pragma once

#include <memory>

#include "pipeline/media/libav.h"
#include "pipeline/sources/picture_store.h"

namespace skysift {

/// Copies frames that were decoded in software to the device, through staging memory if it is not the host.
class FrameImporter {
 public:
  explicit FrameImporter(const PictureStore& store) : store_(store) {}

  /// Pixel formats that the stages do not read are converted first, and two fields are made one picture.
  Picture import(const AVFrame& frame, AVCodecID codec);

 private:
  av::Owned<AVFrame> convert(const AVFrame& frame);
  void upload(const AVFrame& frame, Picture& picture);

  PictureStore store_;
  av::Owned<SwsContext> converter_;
  std::unique_ptr<Queue> queue_;
  Buffer staging_;
  std::size_t staging_bytes_ = 0;
};

}  // namespace skysift
