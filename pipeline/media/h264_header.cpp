#include "pipeline/media/h264_header.h"

#include <algorithm>
#include <cstdio>

namespace skysift::av {
namespace {

constexpr int kLargestFirstPacket = 64 << 20;

/// Null if it cannot be read. The demuxer of these files seeks to each packet itself.
Owned<AVPacket> read_first_packet(AVFormatContext& file, AVStream& stream) {
  const AVIndexEntry* entry = avformat_index_get_entry(&stream, 0);
  if (entry == nullptr || entry->size <= 0 || entry->size > kLargestFirstPacket ||
      entry->pos + entry->size > avio_size(file.pb) || avio_seek(file.pb, entry->pos, SEEK_SET) < 0) {
    return nullptr;
  }
  Owned<AVPacket> packet = make_packet(entry->size);
  return avio_read(file.pb, packet->data, packet->size) == packet->size ? std::move(packet) : nullptr;
}

/// A decoder asks for a picture's memory once it has read the header.
int refuse_picture_memory(AVCodecContext* /*codec*/, AVFrame* /*frame*/, int /*flags*/) {
  return AVERROR_EXIT;
}

}  // namespace

bool describe_from_h264_header(AVFormatContext& file, AVStream& stream) {
  const AVCodec* decoder = avcodec_find_decoder(AV_CODEC_ID_H264);
  // If the index shows no steady frame rate, probing needs the decoder's word on that too.
  if (decoder == nullptr || stream.codecpar->codec_id != AV_CODEC_ID_H264 || stream.r_frame_rate.num <= 0 ||
      !std::string_view(file.iformat->name).starts_with("mov")) {
    return false;
  }
  const Owned<AVPacket> packet = read_first_packet(file, stream);
  const Owned<AVCodecContext> codec = own(avcodec_alloc_context3(decoder));
  codec->get_buffer2 = refuse_picture_memory;
  codec->max_pixels = kMaxPicturePixels;
  codec->thread_type = 0;
  codec->log_level_offset = AV_LOG_TRACE;  // Its complaints of the refusal would mislead.
  if (!packet || avcodec_parameters_to_context(codec.get(), stream.codecpar) < 0 ||
      avcodec_open2(codec.get(), decoder, nullptr) < 0) {
    return false;
  }
  avcodec_send_packet(codec.get(), packet.get());  // It fails, as it is meant to.
  if (codec->pix_fmt == AV_PIX_FMT_NONE || codec->width <= 0 ||
      !is_within_limits({codec->width, codec->height})) {
    return false;
  }
  AVCodecParameters& known = *stream.codecpar;
  known.format = codec->pix_fmt;
  known.width = codec->width;
  known.height = codec->height;
  known.sample_aspect_ratio = codec->sample_aspect_ratio;
  known.video_delay = std::max(known.video_delay, codec->has_b_frames);
  known.profile = codec->profile;
  known.level = codec->level;
  known.bits_per_raw_sample = codec->bits_per_raw_sample;
  known.color_range = codec->color_range;
  known.color_primaries = codec->color_primaries;
  known.color_trc = codec->color_trc;
  known.color_space = codec->colorspace;
  known.chroma_location = codec->chroma_sample_location;
  return true;
}

}  // namespace skysift::av
