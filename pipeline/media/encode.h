#pragma once

#include "pipeline/media/libav.h"

namespace skysift::av {

/// Sends a frame to an encoder, or null at the end, and calls `handle` with each packet that is ready.
/// Throws Error.
template <class Handler>
void encode(AVCodecContext& encoder, const AVFrame* frame, const Handler& handle) {
  check(avcodec_send_frame(&encoder, frame), "cannot encode");
  const Owned<AVPacket> packet = own(av_packet_alloc());
  for (;;) {
    const int result = avcodec_receive_packet(&encoder, packet.get());
    if (result == AVERROR(EAGAIN) || result == AVERROR_EOF) {
      return;
    }
    check(result, "cannot encode");
    handle(*packet);
  }
}

}  // namespace skysift::av
