#include "pipeline/sources/rtsp/live_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pipeline/media/complaints.h"

namespace skysift::rtsp {
namespace {

/// Each further thread holds back one frame, so there is only one as long as it should keep up.
constexpr std::size_t kPixelsPerThread = std::size_t{1920} * 1200;
constexpr int kHurryFactor = 4;

/// Copying a large key frame would add half a millisecond to its delay.
av::Owned<AVPacket> packet_around(std::vector<std::uint8_t> picture) {
  using Held = std::vector<std::uint8_t>;
  av::Owned<AVPacket> packet = av::own(av_packet_alloc());
  packet->size = static_cast<int>(picture.size());
  picture.resize(picture.size() + AV_INPUT_BUFFER_PADDING_SIZE);
  auto held = std::make_unique<Held>(std::move(picture));
  const auto release = [](void* owner, std::uint8_t* /*data*/) { delete static_cast<Held*>(owner); };
  packet->buf = av::own(av_buffer_create(held->data(), held->size(), release, held.get(), 0)).release();
  packet->data = held.release()->data();
  return packet;
}

}  // namespace

LiveDecoder::LiveDecoder(std::string name, const VideoTrack& track, const ReadContext& context,
                         PacketScreen& screen, DecodedHandler handle)
    : name_(std::move(name)),
      context_(context),
      screen_(screen),
      handle_(std::move(handle)),
      is_hevc_(track.is_hevc) {
  av::capture_log();
  stream_->codec_type = parser_context_->codec_type = AVMEDIA_TYPE_VIDEO;
  stream_->codec_id = parser_context_->codec_id = is_hevc_ ? AV_CODEC_ID_HEVC : AV_CODEC_ID_H264;
  parser_.reset(av_parser_init(stream_->codec_id));
  if (!parser_) {
    throw Error(fmt::format("this FFmpeg has no parser for {}", avcodec_get_name(stream_->codec_id)));
  }
  parser_->flags |= PARSER_FLAG_COMPLETE_FRAMES;
  parameter_sets_.remember(read_packet_head(track.parameter_sets, is_hevc_));
  screen_ = PacketScreen(stream_->codec_id);
}

bool LiveDecoder::send(std::vector<std::uint8_t> picture, std::int64_t timestamp) {
  av::Owned<AVPacket> packet = packet_around(std::move(picture));
  packet->pts = timestamp;
  parameter_sets_.remember(read_packet_head(av::bytes_of(*packet), is_hevc_));
  if (interrupted_) {
    packet = parameter_sets_.put_before(*packet);
  }
  const bool is_key = is_key_frame(*packet);
  if (is_key) {
    packet->flags |= AV_PKT_FLAG_KEY;
    if (renew_decoder()) {
      packet = parameter_sets_.put_before(*packet);
    }
  }
  if (!choice_ || !screen_.admit(*packet)) {
    return false;
  }
  interrupted_ = false;
  if (!choice_.value().attempt(decoder_, [&](Decoder& decoder) { decoder.send(*packet, handle_); })) {
    if (!is_key) {
      interrupt();
      return false;
    }
    decoder_->send(*parameter_sets_.put_before(*packet), handle_);
  }
  return (packet->flags & AV_PKT_FLAG_DISCARD) == 0;
}

void LiveDecoder::interrupt() {
  screen_.report_loss();
  if (!std::exchange(interrupted_, true)) {
    choice_.value().attempt(decoder_, [&](Decoder& decoder) { decoder.drain(handle_); });
  }
}

/// A key frame is of no use without its parameter sets, which give the parser the size.
bool LiveDecoder::is_key_frame(const AVPacket& packet) {
  // It needs only the first slice's header, and would take a while over all of a large picture.
  constexpr std::size_t kSliceHeaderBytes = 4096;
  const std::size_t slice_bytes = read_packet_head(av::bytes_of(packet), is_hevc_).slices.size();
  const int head_bytes =
      packet.size - static_cast<int>(slice_bytes - std::min(slice_bytes, kSliceHeaderBytes));
  std::uint8_t* parsed = nullptr;
  int parsed_size = 0;
  parser_->width = 0;
  av_parser_parse2(parser_.get(), parser_context_.get(), &parsed, &parsed_size, packet.data, head_bytes,
                   AV_NOPTS_VALUE, AV_NOPTS_VALUE, 0);
  return parser_->key_frame == 1 && parser_->width > 0;
}

/// At a key frame, replaces a decoder that no longer suits, and says whether it did.
bool LiveDecoder::renew_decoder() {
  if (parser_->width != stream_->width || parser_->height != stream_->height ||
      parser_->format != stream_->format) {
    interrupt();
    choose_decoder();
    return true;
  }
  if (threads_ > 0 && threads_ < wanted_threads()) {
    interrupt();
    decoder_ = choice_.value().open_software();
    return true;
  }
  return false;
}

void LiveDecoder::choose_decoder() {
  check_picture_size({parser_->width, parser_->height});
  decoder_.reset();
  threads_ = 0;
  stream_->width = parser_->width;
  stream_->height = parser_->height;
  stream_->format = parser_->format;
  choice_.emplace(name_, *stream_, context_, Pace::kLive, [this] { return settle_threads(); });
}

/// For a new decoder in software.
int LiveDecoder::settle_threads() {
  in_a_hurry_ = in_a_hurry_ && threads_ > 0;
  threads_ = wanted_threads();
  return threads_;
}

int LiveDecoder::wanted_threads() const {
  const auto threads =
      static_cast<int>(divide_up(Size{stream_->width, stream_->height}.area(), kPixelsPerThread));
  return std::min(threads * (in_a_hurry_ ? kHurryFactor : 1), context_.budget.share().cores);
}

}  // namespace skysift::rtsp
