#include "pipeline/sources/libav/demuxer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/sources/libav/complaints.h"

namespace skysift {
namespace {

/// Left out are formats that name other files or URLs, and those that would take any text for a video.
constexpr const char* kFormats =
    "mov,matroska,mpegts,avi,flv,ivf,mpeg,mxf,asf,ogg,nut,dv,gif,yuv4mpegpipe,h264,hevc,mpegvideo,m4v,obu,"
    "mjpeg";

constexpr double kAssumedFrameRate = 25;

av::Owned<AVFormatContext> open_file(const std::filesystem::path& path) {
  av::check_readable(path);
  AVDictionary* options = nullptr;
  av_dict_set(&options, "format_whitelist", kFormats, 0);
  av_dict_set(&options, "protocol_whitelist", "file", 0);
  AVFormatContext* file = nullptr;
  const av::DemuxerComplaint complaint;
  const int result = avformat_open_input(&file, ("file:" + path.string()).c_str(), nullptr, &options);
  av_dict_free(&options);
  if (complaint.text() == "moov atom not found") {
    avformat_close_input(&file);
    throw Error("no MP4 index: the file is cut short, still being written, or not a video");
  }
  if (result == AVERROR_INVALIDDATA || result == AVERROR(EINVAL) || result == AVERROR_EOF) {
    throw Error("not a video in a known format, or its header is damaged");
  }
  av::check(result, "cannot open");
  return av::own(file);
}

void probe_streams(AVFormatContext& file) {
  // Probing decodes a frame, so the limit on pictures has to hold here too.
  std::vector<AVDictionary*> options(file.nb_streams);
  for (AVDictionary*& stream_options : options) {
    av_dict_set_int(&stream_options, "max_pixels", kMaxPicturePixels, 0);
  }
  const int result = avformat_find_stream_info(&file, options.data());
  for (AVDictionary*& stream_options : options) {
    av_dict_free(&stream_options);
  }
  av::check(result, "cannot read its streams");
}

/// The largest video that is not cover art or a thumbnail.
AVStream* main_video(const AVFormatContext& file) {
  const auto pixels = [](const AVStream* stream) {
    return Size{stream->codecpar->width, stream->codecpar->height}.area();
  };
  AVStream* best = nullptr;
  for (AVStream* stream : std::span(file.streams, file.nb_streams)) {
    const bool is_video = stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
                          (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
    if (is_video && (best == nullptr || pixels(stream) > pixels(best))) {
      best = stream;
    }
  }
  if (best == nullptr) {
    throw Error("the file holds no video stream");
  }
  return best;
}

/// MPEG-TS gives no frame its length, so this is the only sign that the last one is incomplete.
bool ends_inside_transport_packet(AVFormatContext& file) {
  std::int64_t packet_bytes = 0;
  av_opt_get_int(&file, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &packet_bytes);
  return packet_bytes > 0 && avio_size(file.pb) % packet_bytes > 0;
}

}  // namespace

Demuxer::Demuxer(const std::filesystem::path& path, DamageHandler on_damage)
    : on_damage_(std::move(on_damage)), file_(open_file(path)) {
  {
    // A short file is read to its end here.
    const av::DemuxerComplaint complaint;
    probe_streams(*file_);
    stream_ = main_video(*file_);
    if (complaint.text().starts_with("File ended prematurely")) {
      on_damage_(complaint.text());
    }
  }
  check_picture_size({stream_->codecpar->width, stream_->codecpar->height});
  for (AVStream* other : std::span(file_->streams, file_->nb_streams)) {
    other->discard = other == stream_ ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
  }
  check_index_against_size();
  if (ends_inside_transport_packet(*file_)) {
    on_damage_("the file is cut short: it ends inside a packet");
    ahead_ = read_next();
  }
}

void Demuxer::check_index_against_size() {
  const AVIndexEntry* last = avformat_index_get_entry(stream_, avformat_index_get_entries_count(stream_) - 1);
  const std::int64_t size = avio_size(file_->pb);
  if (last != nullptr && size >= 0 && last->pos + last->size > size) {
    on_damage_(fmt::format("the file is cut short: it has {} bytes, and its index needs {}", size,
                           last->pos + last->size));
  }
}

av::Owned<AVPacket> Demuxer::read() {
  if (!ahead_) {
    return read_next();
  }
  av::Owned<AVPacket> packet = std::exchange(ahead_, read_next());
  return ahead_ ? std::move(packet) : nullptr;
}

av::Owned<AVPacket> Demuxer::read_next() {
  av::Owned<AVPacket> packet = av::own(av_packet_alloc());
  while (!ended_) {
    av_packet_unref(packet.get());
    const av::DemuxerComplaint complaint;
    const int result = av_read_frame(file_.get(), packet.get());
    if (!complaint.text().empty()) {
      on_damage_(complaint.text());
      skipping_ = true;
    }
    if (result < 0) {
      ended_ = true;
      const int cause = result == AVERROR_EOF ? file_->pb->error : result;
      if (cause < 0) {
        on_damage_("cannot read to the end: " + av::error_text(cause));
      }
    } else if (packet->stream_index != stream_->index || packet->size == 0) {
      continue;
    } else if ((packet->flags & AV_PKT_FLAG_CORRUPT) != 0) {
      reject(*packet);
    } else if (admit(*packet)) {
      return packet;
    }
  }
  return nullptr;
}

bool Demuxer::admit(const AVPacket& packet) {
  const std::optional<std::int64_t> timestamp = av::timestamp(packet.pts);
  if ((packet.flags & AV_PKT_FLAG_KEY) != 0) {
    resumed_ = std::exchange(skipping_, false) ? timestamp : std::nullopt;
    latest_ = timestamp;
  }
  // In an open GOP, the pictures shown before a key frame need those that were skipped.
  if (skipping_ || (timestamp && timestamp < resumed_)) {
    return false;
  }
  if (timestamp && timestamp < latest_ && (packet.flags & AV_PKT_FLAG_DISCARD) == 0) {
    reordered_.insert(*timestamp);
  }
  latest_ = std::max(latest_, timestamp);
  return true;
}

bool Demuxer::is_reordered(std::int64_t timestamp) {
  return reordered_.erase(timestamp) > 0;
}

void Demuxer::reject(const AVPacket& packet) {
  skipping_ = true;
  on_damage_(packet.pos < 0 ? "a frame's data is damaged"
                            : fmt::format("the data near byte {} is damaged", packet.pos));
}

double Demuxer::pixel_aspect() const {
  const AVRational aspect = av_guess_sample_aspect_ratio(file_.get(), stream_, nullptr);
  return aspect.num > 0 ? av_q2d(aspect) : 1;
}

double Demuxer::frame_rate() const {
  const AVRational rate = av_guess_frame_rate(file_.get(), stream_, nullptr);
  return rate.num > 0 && rate.den > 0 ? av_q2d(rate) : kAssumedFrameRate;
}

std::int64_t Demuxer::estimated_frames() const {
  if (stream_->nb_frames > 0) {
    return stream_->nb_frames;
  }
  return file_->duration > 0
             ? std::llround(static_cast<double>(file_->duration) / AV_TIME_BASE * frame_rate())
             : 0;
}

}  // namespace skysift
