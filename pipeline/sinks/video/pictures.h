#pragma once

#include "pipeline/core/message.h"
#include "pipeline/core/yuv_planes.h"
#include "pipeline/media/libav.h"

namespace skysift::video {

/// What all pictures of one encoder have in common.
struct PictureForm {
  Size size;
  AVPixelFormat pixels = AV_PIX_FMT_YUV420P;
  YuvCoding coding;

  bool operator==(const PictureForm&) const = default;
};

/// Both take a message of the kind kYuvPlanes.
PictureForm form_of(const Message& message);
/// The picture shares the message's memory.
av::Owned<AVFrame> picture_of(const Message& message);

av::Owned<AVFrame> black_picture(const PictureForm& form);

/// Of a picture in 4:2:0 with 10 bits: the same values in the high bits, with U and V in turn in one plane.
av::Owned<AVFrame> to_p010(const AVFrame& picture);

/// Scales pictures of any form to fit in one, keeping their shape, and centres them on black.
class Fitter {
 public:
  explicit Fitter(const PictureForm& form) : form_(form) {}

  av::Owned<AVFrame> fit(const Message& message);

 private:
  void prepare(const PictureForm& from);

  PictureForm form_;
  PictureForm from_;  ///< What the next two are made for.
  av::Owned<SwsContext> scaler_;
  av::Owned<AVFrame> scaled_;
};

}  // namespace skysift::video
