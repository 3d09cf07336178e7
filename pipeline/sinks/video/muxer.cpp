#include "pipeline/sinks/video/muxer.h"

#include <utility>

#include "pipeline/media/login_refused.h"
#include "pipeline/sinks/video/journal.h"

namespace skysift::video {

void Muxer::Close::operator()(AVFormatContext* container) const {
  avio_closep(&container->pb);
  avformat_free_context(container);
}

Muxer::Muxer(const char* format, const std::string& url, std::string failure, AVIOInterruptCB interrupt)
    : failure_(std::move(failure)) {
  AVFormatContext* container = nullptr;
  av::check(avformat_alloc_output_context2(&container, nullptr, format, url.c_str()), failure_);
  container_.reset(container);
  container_->interrupt_callback = interrupt;
}

Muxer::~Muxer() {
  // Only the trailer frees a connection. A file that was not finished is not worth one.
  if (is_begun_ && container_->pb == nullptr) {
    av_write_trailer(container_.get());
  }
}

AVStream& Muxer::add_stream(AVRational tick) {
  AVStream* stream = avformat_new_stream(container_.get(), nullptr);
  if (stream == nullptr) {
    throw std::bad_alloc();
  }
  stream->time_base = tick;
  return *stream;
}

AVStream& Muxer::add_stream(const AVCodecContext& encoder) {
  AVStream& stream = add_stream(encoder.time_base);
  av::check(avcodec_parameters_from_context(stream.codecpar, &encoder), failure_);
  return stream;
}

void Muxer::begin(const char* options) {
  if (journal_ != nullptr) {
    for (const AVStream* stream : std::span(container_->streams, container_->nb_streams)) {
      journal_stream(*journal_, *stream);
    }
  }
  if ((container_->oformat->flags & AVFMT_NOFILE) == 0) {
    av::check(avio_open(&container_->pb, container_->url, AVIO_FLAG_WRITE), failure_);
  }
  AVDictionary* parsed = nullptr;
  av_dict_parse_string(&parsed, options, "=", ":", 0);
  const int result = avformat_write_header(container_.get(), &parsed);
  av_dict_free(&parsed);
  if (result == AVERROR_HTTP_UNAUTHORIZED || result == AVERROR_HTTP_FORBIDDEN) {
    throw rtsp::LoginRefused(failure_ + ": the server refuses the login");
  }
  av::check(result, failure_);
  is_begun_ = true;
}

void Muxer::write(const AVStream& stream, AVPacket& packet, AVRational tick) {
  if (journal_ != nullptr) {
    journal_packet(*journal_, stream.index, packet, tick);
  }
  av_packet_rescale_ts(&packet, tick, stream.time_base);
  packet.stream_index = stream.index;
  av::check(av_write_frame(container_.get(), &packet), failure_);
}

void Muxer::finish() {
  is_begun_ = false;
  av::check(av_write_trailer(container_.get()), failure_);
  av::check(avio_closep(&container_->pb), failure_);
}

}  // namespace skysift::video
