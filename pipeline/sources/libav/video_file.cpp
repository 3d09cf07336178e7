#include "pipeline/sources/libav/video_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/sources/libav/complaints.h"

namespace skysift::av {
namespace {

/// Left out are formats that name other files or URLs, and those that would take any text for a video.
constexpr const char* kFormats =
    "mov,matroska,mpegts,avi,flv,ivf,mpeg,mxf,asf,ogg,nut,dv,gif,yuv4mpegpipe,h264,hevc,mpegvideo,m4v,obu,"
    "mjpeg";

Owned<AVFormatContext> open_file(const std::filesystem::path& path) {
  check_readable(path);
  AVDictionary* options = nullptr;
  av_dict_set(&options, "format_whitelist", kFormats, 0);
  av_dict_set(&options, "protocol_whitelist", "file", 0);
  AVFormatContext* file = nullptr;
  const DemuxerComplaint complaint;
  const SizeComplaint size_complaint;
  const int result = avformat_open_input(&file, ("file:" + path.string()).c_str(), nullptr, &options);
  av_dict_free(&options);
  if (complaint.text() == "moov atom not found") {
    avformat_close_input(&file);
    throw Error("no MP4 index: the file is cut short, still being written, or not a video");
  }
  if (result < 0) {
    size_complaint.check();
  }
  if (result == AVERROR_INVALIDDATA || result == AVERROR(EINVAL) || result == AVERROR_EOF) {
    throw Error("not a video in a known format, or its header is damaged");
  }
  check(result, "cannot open");
  return own(file);
}

bool is_video(const AVStream& stream) {
  return stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream.disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
}

void probe_streams(AVFormatContext& file) {
  // Probing decodes a frame, so the limit on pictures has to hold here too.
  std::vector<AVDictionary*> options(file.nb_streams);
  for (AVDictionary*& stream_options : options) {
    av_dict_set_int(&stream_options, "max_pixels", kMaxPicturePixels, 0);
  }
  const SizeComplaint size_complaint;
  const int result = avformat_find_stream_info(&file, options.data());
  for (AVDictionary*& stream_options : options) {
    av_dict_free(&stream_options);
  }
  const auto has_size = [](const AVStream* stream) { return stream->codecpar->width > 0; };
  if (std::ranges::none_of(std::span(file.streams, file.nb_streams), has_size)) {
    size_complaint.check();
  }
  check(result, "cannot read its streams");
}

}  // namespace

Owned<AVFormatContext> open_video_file(const std::filesystem::path& path,
                                       const std::function<void(const std::string&)>& on_damage) {
  Owned<AVFormatContext> file = open_file(path);
  const DemuxerComplaint complaint;  // A short file is read to its end here.
  probe_streams(*file);
  if (complaint.text().starts_with("File ended prematurely")) {
    on_damage(complaint.text());
  }
  return file;
}

std::string creation_time(const std::filesystem::path& path) {
  try {
    const Owned<AVFormatContext> file = open_file(path);
    const AVDictionaryEntry* tag = av_dict_get(file->metadata, "creation_time", nullptr, 0);
    return tag != nullptr ? tag->value : "";
  } catch (const Error&) {
    return "";
  }
}

FirstPacket first_video_packet(const std::filesystem::path& path) {
  constexpr int kMaxPackets = 1000;  // Of any stream.
  FirstPacket first;
  try {
    const Owned<AVFormatContext> file = open_file(path);
    const DemuxerComplaint complaint;  // Damage is for the reader to report.
    for (int count = 0; count < kMaxPackets && !first.is_whole; ++count) {
      const Owned<AVPacket> packet = own(av_packet_alloc());
      if (av_read_frame(file.get(), packet.get()) < 0) {
        break;
      }
      if (is_video(*file->streams[packet->stream_index])) {
        first.is_whole = !first.bytes.empty();
        if (!first.is_whole) {
          first.bytes.assign(packet->data, packet->data + packet->size);
        }
      }
    }
  } catch (const Error&) {
    return {};
  }
  return first;
}

AVStream* select_main_video(AVFormatContext& file) {
  const auto pixels = [](const AVStream* stream) {
    return Size{stream->codecpar->width, stream->codecpar->height}.area();
  };
  AVStream* best = nullptr;
  for (AVStream* stream : std::span(file.streams, file.nb_streams)) {
    if (is_video(*stream) && (best == nullptr || pixels(stream) > pixels(best))) {
      best = stream;
    }
  }
  if (best == nullptr) {
    throw Error("the file holds no video stream");
  }
  check_picture_size({best->codecpar->width, best->codecpar->height});
  for (AVStream* stream : std::span(file.streams, file.nb_streams)) {
    stream->discard = stream == best ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
  }
  return best;
}

std::optional<std::string> index_shortfall(AVFormatContext& file, AVStream& stream) {
  const AVIndexEntry* last = avformat_index_get_entry(&stream, avformat_index_get_entries_count(&stream) - 1);
  const std::int64_t size = avio_size(file.pb);
  if (last == nullptr || size < 0 || last->pos + last->size <= size) {
    return std::nullopt;
  }
  return fmt::format("the file is cut short: it has {} bytes, and its index needs {}", size,
                     last->pos + last->size);
}

std::optional<std::string> length_shortfall(const AVFormatContext& file, const AVStream& stream,
                                            std::int64_t reached) {
  // The sound may outlast the picture, and the last picture may be held for a while.
  constexpr double kSlackSeconds = 1;
  const std::string_view format = file.iformat->name;
  const double tick = av_q2d(stream.time_base);
  double declared = 0;
  if (format == "avi") {
    declared = static_cast<double>(stream.nb_frames) * tick;
  } else if (format == "flv" && file.duration > 0) {
    declared = static_cast<double>(file.duration) / AV_TIME_BASE;
  }
  const double seconds = static_cast<double>(reached) * tick;
  if (declared == 0 || seconds + kSlackSeconds >= declared) {
    return std::nullopt;
  }
  return fmt::format("the file is cut short: it ends at {:.1f} s, and its header says {:.1f} s", seconds,
                     declared);
}

bool ends_inside_transport_packet(AVFormatContext& file) {
  std::int64_t packet_bytes = 0;
  av_opt_get_int(&file, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &packet_bytes);
  return packet_bytes > 0 && avio_size(file.pb) % packet_bytes > 0;
}

}  // namespace skysift::av
