#include "pipeline/sources/libav/software_decoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/sources/libav/complaints.h"

namespace skysift {
namespace {

constexpr int kMaxThreads = 16;

/// Refuses a picture past the limits before its memory is taken, and leaves its size to be read.
int allocate_within_limits(AVCodecContext* codec, AVFrame* frame, int flags) {
  return is_within_limits({codec->width, codec->height}) ? avcodec_default_get_buffer2(codec, frame, flags)
                                                         : AVERROR(EINVAL);
}

}  // namespace

SoftwareDecoder::SoftwareDecoder(const AVCodecParameters& stream, const PictureStore& store, int threads)
    : importer_(store) {
  av::capture_log();
  const AVCodec* decoder = avcodec_find_decoder(stream.codec_id);
  if (decoder == nullptr) {
    throw Error(fmt::format("this FFmpeg has no decoder for {}", avcodec_get_name(stream.codec_id)));
  }
  codec_ = av::own(avcodec_alloc_context3(decoder));
  av::check(avcodec_parameters_to_context(codec_.get(), &stream), "cannot set up the decoder");
  codec_->thread_count = std::min(threads, kMaxThreads);
  codec_->get_buffer2 = allocate_within_limits;
  codec_->flags |= AV_CODEC_FLAG_UNALIGNED;  // Crops exactly; the picture is copied anyway.
  if (stream.codec_id == AV_CODEC_ID_MJPEG) {
    codec_->err_recognition |= AV_EF_EXPLODE;  // Otherwise half a JPEG passes for a whole one.
  }
  av::check(avcodec_open2(codec_.get(), decoder, nullptr), "cannot open the decoder");
}

void SoftwareDecoder::send(const AVPacket& packet, const DecodedHandler& handle) {
  decode(&packet, handle);
}

void SoftwareDecoder::drain(const DecodedHandler& handle) {
  decode(nullptr, handle);
  avcodec_flush_buffers(codec_.get());
}

void SoftwareDecoder::decode(const AVPacket* packet, const DecodedHandler& handle) {
  const auto report = [&](int error) {
    if (error == AVERROR(ENOMEM)) {
      throw Error("out of memory while decoding");
    }
    check_picture_size({codec_->width, codec_->height});
    handle({});
  };
  if (const int result = avcodec_send_packet(codec_.get(), packet); result < 0) {
    report(result);
  }
  for (;;) {
    const int result = avcodec_receive_frame(codec_.get(), frame_.get());
    if (result == AVERROR(EAGAIN) || result == AVERROR_EOF) {
      return;
    }
    if (result < 0 || frame_->decode_error_flags != 0 || (frame_->flags & AV_FRAME_FLAG_CORRUPT) != 0) {
      report(result);
    } else {
      handle({importer_.import(*frame_), av::timestamp(frame_->pts), av::is_key(*frame_)});
    }
  }
}

}  // namespace skysift
