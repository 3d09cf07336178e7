#include "pipeline/media/video_file.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/media/complaints.h"
#include "pipeline/media/h264_header.h"

namespace skysift::av {
namespace {

/// Left out are formats that name other files or URLs, and those that would take any text for a video.
constexpr const char* kFormats =
    "mov,matroska,mpegts,avi,flv,ivf,mpeg,mxf,asf,ogg,nut,dv,gif,yuv4mpegpipe,h264,hevc,mpegvideo,m4v,obu,"
    "mjpeg";

/// The others mark damaged packets, or read the start again after probing.
constexpr auto kOnlyLogDamage = std::to_array<std::string_view>({"asf", "flv", "matroska,webm"});

constexpr int kMpegTimestampBits = 33;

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
  for (unsigned index = 0; index < file.nb_streams; ++index) {
    av_dict_set_int(&options[index], "max_pixels", kMaxPicturePixels, 0);
    if (describe_from_h264_header(file, *file.streams[index])) {
      av_dict_set(&options[index], "skip_frame", "all", 0);
    }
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

Owned<AVFormatContext> open_video_file(const std::filesystem::path& path, std::deque<Complaint>* met) {
  Owned<AVFormatContext> file = open_file(path);
  const DemuxerComplaint complaint;
  probe_streams(*file);
  if (met != nullptr && std::ranges::count(kOnlyLogDamage, file->iformat->name) > 0) {
    met->assign(complaint.all().begin(), complaint.all().end());
  }
  return file;
}

Owned<AVFormatContext> open_for_other_tracks(const std::filesystem::path& path) {
  Owned<AVFormatContext> file = open_file(path);
  const std::span streams(file->streams, file->nb_streams);
  // An MP4's header tells all but the details of its sound. Probing its video would decode a picture.
  if (std::string_view(file->iformat->name).starts_with("mov,")) {
    const auto is_sound = [](const AVStream* stream) {
      return stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
    };
    if (std::ranges::none_of(streams, is_sound)) {
      return file;
    }
    for (AVStream* stream : streams) {
      stream->discard = is_video(*stream) ? AVDISCARD_ALL : AVDISCARD_DEFAULT;
    }
  }
  probe_streams(*file);
  return file;
}

int PacketReader::read(AVPacket& packet) {
  AVFormatContext& file = *file_;
  // MPEG-TS asks for another try after each 64 KiB in which it has found no packet.
  for (;;) {
    const std::int64_t start = avio_tell(file.pb);
    const int result = av_read_frame(&file, &packet);
    if (result >= 0 && file.streams[packet.stream_index]->pts_wrap_bits == kMpegTimestampBits &&
        (file.iformat->flags & AVFMT_TS_DISCONT) != 0) {
      unwrap_timestamps(packet);
    }
    if (result == AVERROR_EOF && file.pb->error == 0 && avio_size(file.pb) < first_size_) {
      file.pb->error = kFileHasShrunk;
    }
    if (result != AVERROR(EAGAIN) || avio_tell(file.pb) <= start) {
      return result == AVERROR_EOF && file.pb->error < 0 ? file.pb->error : result;
    }
  }
}

/// libavformat takes whatever lies over a minute before the first timestamp for a day after it.
void PacketReader::unwrap_timestamps(AVPacket& packet) {
  constexpr std::int64_t kPeriod = std::int64_t{1} << kMpegTimestampBits;
  for (std::int64_t* ticks : {&packet.dts, &packet.pts}) {
    if (*ticks != AV_NOPTS_VALUE) {
      std::int64_t& last = last_timestamps_.try_emplace(packet.stream_index, *ticks).first->second;
      last += ((*ticks - last + kPeriod / 2) & (kPeriod - 1)) - kPeriod / 2;
      *ticks = last;
    }
  }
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
    PacketReader reader(*file);
    for (int count = 0; count < kMaxPackets && !first.is_whole; ++count) {
      const Owned<AVPacket> packet = own(av_packet_alloc());
      if (reader.read(*packet) < 0) {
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

}  // namespace skysift::av
