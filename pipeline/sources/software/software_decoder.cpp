#include "pipeline/sources/software/software_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pipeline/media/packet_screen.h"
#include "pipeline/sources/software/unfinished_marks.h"

namespace skysift {
namespace {

/// A picture's `opaque` points here if it is not to be given out.
char hidden_mark;

/// FFmpeg would drop a discarded picture with all signs of its damage, although others are built on it.
bool is_hidden_here(const AVPacket& packet, AVCodecID codec) {
  return (packet.flags & (AV_PKT_FLAG_DISCARD | kIsPlaceholder)) == AV_PKT_FLAG_DISCARD &&
         (codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC);
}

/// Refuses a picture past the limits before its memory is taken.
int allocate_picture(AVCodecContext* codec, AVFrame* frame, int flags) {
  const Size shown{codec->width, codec->height};
  const int result =
      is_within_limits(shown) ? avcodec_default_get_buffer2(codec, frame, flags) : AVERROR(EINVAL);
  auto* mishaps = static_cast<av::DecoderMishaps*>(codec->opaque);
  if (result == AVERROR(ENOMEM) && mishaps != nullptr) {
    mishaps->out_of_memory = true;
  }
  if (result >= 0) {
    frame->opaque = mishaps != nullptr && mishaps->is_hidden ? &hidden_mark : nullptr;
    av::blame_decoder_errors_on(*frame);
    if (codec->codec_id == AV_CODEC_ID_HEVC) {
      av::put_marks(*frame);
    }
  }
  return result;
}

bool is_damaged(const AVCodecContext& codec, const AVFrame& frame) {
  // For H.264, the flag only says that FFmpeg does not trust the start yet.
  return av::was_blamed(frame) || frame.decode_error_flags != 0 ||
         (codec.codec_id != AV_CODEC_ID_H264 && (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0) ||
         (codec.codec_id == AV_CODEC_ID_HEVC && av::has_a_mark_left(frame));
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
  codec_->get_buffer2 = allocate_picture;
#if LIBAVCODEC_VERSION_MAJOR < 60
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  codec_->thread_safe_callbacks = 1;  // As is always so in later versions.
#pragma GCC diagnostic pop
#endif
  codec_->apply_cropping = 0;  // The marks are looked for first.
  if (stream.codec_id == AV_CODEC_ID_H264) {
    codec_->flags2 |= AV_CODEC_FLAG2_SHOW_ALL;  // PacketScreen says where pictures are whole, as for NVDEC.
  }
  if (stream.codec_id == AV_CODEC_ID_HEVC) {
    codec_->err_recognition |= AV_EF_CRCCHECK;  // Verifies the pictures' MD5 sums, if the stream has them.
  }
  if (stream.codec_id == AV_CODEC_ID_AV1) {
    codec_->max_pixels = kMaxPicturePixels;  // dav1d allocates its pictures by itself.
  }
  if (stream.codec_id == AV_CODEC_ID_MJPEG) {
    codec_->err_recognition |= AV_EF_EXPLODE;  // Otherwise half a JPEG passes for a whole one.
  }
  av::check(avcodec_open2(codec_.get(), decoder, nullptr), "cannot open the decoder");
  threads_ = (codec_->active_thread_type & FF_THREAD_FRAME) != 0 ? codec_->thread_count : 1;
}

void SoftwareDecoder::send(const AVPacket& packet, const DecodedHandler& handle) {
  if ((packet.flags & kStartsAnew) != 0 && !in_threads_.empty()) {
    drain(handle);  // FFmpeg would drop the pictures that seem to be late.
  }
  SentPacket& sent = sent_[sent_count_++ % sent_.size()];
  sent.timestamp = av::timestamp(packet.pts);
  sent.mishaps.is_hidden = is_hidden_here(packet, codec_->codec_id);
  codec_->opaque = &sent.mishaps;
  in_threads_.push_back(&sent);
  if (std::ssize(in_threads_) > threads_) {
    report_mishaps(*in_threads_.front(), handle);
    in_threads_.pop_front();
  }
  if (!sent.mishaps.is_hidden) {
    decode(&packet, handle);
    return;
  }
  const av::Owned<AVPacket> unflagged = av::own(av_packet_clone(&packet));
  unflagged->flags &= ~AV_PKT_FLAG_DISCARD;
  decode(unflagged.get(), handle);
}

void SoftwareDecoder::drain(const DecodedHandler& handle) {
  decode(nullptr, handle);
  avcodec_flush_buffers(codec_.get());
  in_threads_.clear();
}

void SoftwareDecoder::decode(const AVPacket* packet, const DecodedHandler& handle) {
  if (const int result = avcodec_send_packet(codec_.get(), packet); result < 0) {
    report_failure(result, handle);
  }
  for (;;) {
    const int result = avcodec_receive_frame(codec_.get(), frame_.get());
    for (SentPacket* sent : in_threads_) {
      if (has_verdict(*sent, packet == nullptr, result)) {
        report_mishaps(*sent, handle);
      }
    }
    if (result == AVERROR(EAGAIN) || result == AVERROR_EOF) {
      return;
    }
    if (result < 0 || is_damaged(*codec_, *frame_)) {
      report_failure(result, handle);
      continue;
    }
    if (frame_->opaque == &hidden_mark) {
      continue;
    }
    // Unaligned, it crops exactly. The picture is copied anyway.
    av::check(av_frame_apply_cropping(frame_.get(), AV_FRAME_CROP_UNALIGNED), "cannot crop a picture");
    handle({importer_.import(*frame_, codec_->codec_id),
            av::timestamp(frame_->pts),
            av::is_key(*frame_),
            {frame_->color_primaries, frame_->color_trc, frame_->colorspace, frame_->chroma_location}});
  }
}

/// Whether a packet's turn has come, after a call for a frame that gave `result`. Its thread may have been
/// done earlier, but which frames are left out must not depend on that.
bool SoftwareDecoder::has_verdict(const SentPacket& packet, bool is_draining, int result) const {
  if (!is_draining) {
    return std::ssize(in_threads_) == threads_ && &packet == in_threads_.front();
  }
  return result < 0 || av::timestamp(frame_->pts) >= packet.timestamp;
}

void SoftwareDecoder::report_mishaps(SentPacket& packet, const DecodedHandler& handle) {
  if (packet.mishaps.lost_slice.exchange(false)) {
    handle({std::nullopt, packet.timestamp});
  }
}

/// `error` is that of the oldest packet, or 0 for a picture that is damaged.
void SoftwareDecoder::report_failure(int error, const DecodedHandler& handle) {
  const auto ran_out = [](const SentPacket& packet) { return packet.mishaps.out_of_memory.load(); };
  if (error == AVERROR(ENOMEM) || std::ranges::any_of(sent_, ran_out)) {
    throw Error("out of memory while decoding");
  }
  check_picture_size({codec_->width, codec_->height});
  handle({std::nullopt, error < 0 && !in_threads_.empty() ? in_threads_.front()->timestamp : std::nullopt});
}

}  // namespace skysift
