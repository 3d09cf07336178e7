#include "pipeline/sources/software/software_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pipeline/media/nal_units.h"
#include "pipeline/media/packet_screen.h"
#include "pipeline/sources/software/unfinished_marks.h"

namespace skysift {
namespace {

/// Refuses a picture past the limits before its memory is taken.
int allocate_picture(AVCodecContext* codec, AVFrame* frame, int flags) {
  const Size shown{codec->width, codec->height};
  const int result =
      is_within_limits(shown) ? avcodec_default_get_buffer2(codec, frame, flags) : AVERROR(EINVAL);
  if (result == AVERROR(ENOMEM) && codec->opaque != nullptr) {
    static_cast<av::DecoderMishaps*>(codec->opaque)->out_of_memory = true;
  }
  if (result >= 0) {
    av::blame_decoder_errors_on(*frame);
    if (codec->codec_id == AV_CODEC_ID_HEVC) {
      av::put_marks(*frame);
    }
  }
  return result;
}

bool is_damaged(const AVCodecContext& codec, const AVFrame& frame) {
  return av::was_blamed(frame) || frame.decode_error_flags != 0 ||
         (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0 ||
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
  const bool is_key = (packet.flags & AV_PKT_FLAG_KEY) != 0;
  const bool follows_loss = (packet.flags & kFollowsHarmfulGap) != 0;
  if (is_key && follows_loss) {
    drain(handle);  // The order of display may begin anew too, and FFmpeg would drop what seems to be late.
  }
  SentPacket& sent = sent_[sent_count_++ % sent_.size()];
  sent.timestamp = av::timestamp(packet.pts);
  // The pictures that are shown before an open start may have been left out, which leaves a harmless gap.
  sent.needs_earlier = !std::exchange(is_at_open_start_, false) && has_had_key_ && !is_key &&
                       (packet.flags & kFollowsHarmlessGap) == 0;
  sent.mishaps.lacks_reference = follows_loss;
  if (is_key) {
    note_key(packet);
  }
  codec_->opaque = &sent.mishaps;
  in_threads_.push_back(&sent);
  if (std::ssize(in_threads_) > threads_) {
    report_mishaps(*in_threads_.front(), handle);
    in_threads_.pop_front();
  }
  decode(&packet, handle);
}

void SoftwareDecoder::note_key(const AVPacket& key) {
  if (codec_->codec_id == AV_CODEC_ID_H264) {
    const PacketHead head = read_packet_head(av::bytes_of(key), /*is_hevc=*/false);
    if (head.role == PictureRole::kRestart) {
      open_start_.reset();
    } else if (!has_had_key_ && head.recovery_frames == 0) {
      open_start_ = av::timestamp(key.pts);
      is_at_open_start_ = true;
    }
  }
  has_had_key_ = true;
}

void SoftwareDecoder::drain(const DecodedHandler& handle) {
  // Soon after such a start, FFmpeg 5 does not yet trust the pictures that it holds, and would drop them.
  const std::optional<std::int64_t> start = std::exchange(open_start_, std::nullopt);
  codec_->flags2 |= start ? AV_CODEC_FLAG2_SHOW_ALL : 0;
  decode(nullptr, [&](Decoded decoded) {
    if (!decoded.picture || !decoded.timestamp || decoded.timestamp >= start) {
      handle(std::move(decoded));
    }
  });
  codec_->flags2 &= ~AV_CODEC_FLAG2_SHOW_ALL;
  avcodec_flush_buffers(codec_.get());
  in_threads_.clear();
  has_had_key_ = false;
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
  const bool lacks_reference = packet.mishaps.lacks_reference.exchange(false) && packet.needs_earlier;
  if (packet.mishaps.lost_slice.exchange(false) || lacks_reference) {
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
