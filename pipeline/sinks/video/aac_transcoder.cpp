#include "pipeline/sinks/video/aac_transcoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/media/encode.h"

namespace skysift::video {
namespace {

constexpr const char* kFailure = "cannot convert the sound";
constexpr int kBitsPerChannel = 96'000;  // A second.
constexpr int kMostChannels = 6;
/// Timestamps may be off by a second divided by this before the samples are moved to match.
constexpr int kTolerancesPerSecond = 100;

av::Owned<AVCodecContext> open_decoder(const AVStream& source) {
  const AVCodec* codec = avcodec_find_decoder(source.codecpar->codec_id);
  if (codec == nullptr) {
    throw Error(
        fmt::format("this FFmpeg has no decoder for {}", avcodec_get_name(source.codecpar->codec_id)));
  }
  av::Owned<AVCodecContext> decoder = av::own(avcodec_alloc_context3(codec));
  av::check(avcodec_parameters_to_context(decoder.get(), source.codecpar), kFailure);
  decoder->pkt_timebase = source.time_base;
  av::check(avcodec_open2(decoder.get(), nullptr, nullptr), kFailure);
  return decoder;
}

av::Owned<AVCodecContext> open_encoder(const AVCodecParameters& source) {
  const AVCodec* codec = avcodec_find_encoder_by_name("aac");
  if (codec == nullptr) {
    throw Error("this FFmpeg has no encoder aac");
  }
  av::Owned<AVCodecContext> encoder = av::own(avcodec_alloc_context3(codec));
  const int channels = std::min(source.ch_layout.nb_channels, kMostChannels);
  // Other layouts need a description in the stream, which browsers do not read.
  constexpr std::uint64_t kLayouts[kMostChannels] = {AV_CH_LAYOUT_MONO,         AV_CH_LAYOUT_STEREO,
                                                     AV_CH_LAYOUT_SURROUND,     AV_CH_LAYOUT_4POINT0,
                                                     AV_CH_LAYOUT_5POINT0_BACK, AV_CH_LAYOUT_5POINT1_BACK};
  av::check(av_channel_layout_from_mask(&encoder->ch_layout, kLayouts[channels - 1]), kFailure);
  encoder->sample_fmt = AV_SAMPLE_FMT_FLTP;
  encoder->sample_rate = source.sample_rate == 44'100 ? source.sample_rate : 48'000;
  encoder->time_base = {1, encoder->sample_rate};
  encoder->bit_rate = std::int64_t{kBitsPerChannel} * channels;
  encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER | AV_CODEC_FLAG_BITEXACT;
  av::check(avcodec_open2(encoder.get(), nullptr, nullptr), kFailure);
  return encoder;
}

}  // namespace

AacTranscoder::AacTranscoder(const AVStream& source, std::function<void(AVPacket&)> handle)
    : handle_(std::move(handle)),
      decoder_(open_decoder(source)),
      encoder_(open_encoder(*source.codecpar)),
      resampler_(swr_alloc()),
      waiting_(
          av_audio_fifo_alloc(encoder_->sample_fmt, encoder_->ch_layout.nb_channels, encoder_->frame_size)) {
  if (!resampler_ || !waiting_) {
    throw std::bad_alloc();
  }
}

void AacTranscoder::finish() {
  decode(nullptr);
  if (position_) {
    resample(nullptr);
  }
  if (const int rest = av_audio_fifo_size(waiting_.get()); rest > 0) {
    encode(rest);
  }
  av::encode(*encoder_, nullptr, handle_);
}

bool AacTranscoder::decode(const AVPacket* packet) {
  if (avcodec_send_packet(decoder_.get(), packet) < 0) {
    return false;
  }
  const av::Owned<AVFrame> sound = av::own(av_frame_alloc());
  int result = 0;
  while ((result = avcodec_receive_frame(decoder_.get(), sound.get())) >= 0) {
    if (sound->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC) {
      av_channel_layout_default(&sound->ch_layout, sound->ch_layout.nb_channels);
    }
    if (keep_time(*sound)) {
      resample(sound.get());
    }
  }
  return result == AVERROR(EAGAIN) || result == AVERROR_EOF;
}

bool AacTranscoder::keep_time(const AVFrame& sound) {
  if (sound.pts == AV_NOPTS_VALUE) {
    return position_.has_value();
  }
  const std::int64_t wanted = av_rescale_q(sound.pts, decoder_->pkt_timebase, encoder_->time_base);
  if (!position_) {
    position_ = wanted;
    return true;
  }
  const std::int64_t gap = wanted - *position_ - av_audio_fifo_size(waiting_.get()) -
                           swr_get_delay(resampler_.get(), encoder_->sample_rate);
  const int tolerance = encoder_->sample_rate / kTolerancesPerSecond;
  if (gap > tolerance) {
    *position_ += gap;
  }
  return gap >= -tolerance;
}

void AacTranscoder::resample(const AVFrame* sound) {
  const av::Owned<AVFrame> converted = make_frame();
  int result = swr_convert_frame(resampler_.get(), converted.get(), sound);
  if (result == AVERROR_INPUT_CHANGED) {
    swr_close(resampler_.get());
    result = swr_convert_frame(resampler_.get(), converted.get(), sound);
  }
  av::check(result, kFailure);
  av::check(
      av_audio_fifo_write(waiting_.get(), reinterpret_cast<void**>(converted->data), converted->nb_samples),
      kFailure);
  while (av_audio_fifo_size(waiting_.get()) >= encoder_->frame_size) {
    encode(encoder_->frame_size);
  }
}

void AacTranscoder::encode(int samples) {
  const av::Owned<AVFrame> sound = make_frame();
  sound->nb_samples = samples;
  av::check(av_frame_get_buffer(sound.get(), 0), kFailure);
  av::check(av_audio_fifo_read(waiting_.get(), reinterpret_cast<void**>(sound->data), samples), kFailure);
  sound->pts = position_.value_or(0);
  position_ = sound->pts + samples;
  av::encode(*encoder_, sound.get(), handle_);
}

av::Owned<AVFrame> AacTranscoder::make_frame() const {
  av::Owned<AVFrame> sound = av::own(av_frame_alloc());
  sound->format = encoder_->sample_fmt;
  sound->sample_rate = encoder_->sample_rate;
  av::check(av_channel_layout_copy(&sound->ch_layout, &encoder_->ch_layout), kFailure);
  return sound;
}

}  // namespace skysift::video
