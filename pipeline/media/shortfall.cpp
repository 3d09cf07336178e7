#include "pipeline/media/shortfall.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/media/transport_seams.h"

namespace skysift::av {
namespace {

Shortfall cut_short(std::string_view sign, bool is_in_last_packet = false) {
  return {fmt::format("the file is cut short: {}", sign), is_in_last_packet};
}

std::string tail_of(AVFormatContext& file, int most) {
  std::string tail(most, '\0');
  const bool is_there =
      avio_seek(file.pb, std::max<std::int64_t>(avio_size(file.pb) - most, 0), SEEK_SET) >= 0;
  tail.resize(is_there ? std::max(avio_read(file.pb, reinterpret_cast<std::uint8_t*>(tail.data()), most), 0)
                       : 0);
  return tail;
}

/// Whether the last page is whole, and is marked as the end of a stream. See RFC 3533, section 6.
bool has_last_ogg_page(AVFormatContext& file) {
  constexpr int kLongestPage = 65'307;
  constexpr std::size_t kHeaderBytes = 27;  // The last of them counts the lengths that follow.
  constexpr std::size_t kFlagsAt = 5;
  constexpr int kEndOfStream = 4;
  const std::string tail = tail_of(file, kLongestPage);
  const std::string_view page =
      std::string_view(tail).substr(std::min(tail.rfind(std::string_view("OggS\0", 5)), tail.size()));
  if (page.size() < kHeaderBytes) {
    return false;
  }
  const auto lengths = static_cast<std::uint8_t>(page[kHeaderBytes - 1]);
  std::size_t bytes = kHeaderBytes + lengths;
  for (const char length : page.substr(kHeaderBytes, lengths)) {
    bytes += static_cast<std::uint8_t>(length);
  }
  return bytes <= page.size() && (page[kFlagsAt] & kEndOfStream) != 0;
}

/// The trailer is a semicolon. Some writers pad the file after it.
bool has_gif_trailer(AVFormatContext& file) {
  constexpr int kMostPadding = 4096;
  const std::string tail = tail_of(file, kMostPadding);
  const std::size_t last = tail.find_last_not_of(std::string_view("\0\r\n ", 4));
  return last != std::string::npos && tail[last] == ';';
}

/// In the stream's ticks; 0 if the header does not say.
double declared_length(const AVFormatContext& file, const AVStream& stream) {
  constexpr std::int64_t kUnknownInIvf = 0xFFFFFFFF;
  const std::string_view format = file.iformat->name;
  if (format == "avi") {
    return static_cast<double>(stream.nb_frames);
  }
  if (format == "ivf" && stream.duration > 0 && stream.duration < kUnknownInIvf) {
    return static_cast<double>(stream.duration);
  }
  if (format == "flv" && file.duration > 0) {
    return static_cast<double>(file.duration) / AV_TIME_BASE / av_q2d(stream.time_base);
  }
  return 0;
}

std::optional<Shortfall> shortfall_in_time(const AVFormatContext& file, const AVStream& stream,
                                           const Reach& reach) {
  constexpr double kSlackSeconds = 1;  // The last picture may be held for longer than the others.
  const double declared = declared_length(file, stream) * av_q2d(stream.time_base);
  const double seconds = std::max(reach.seconds, reach.sound_seconds);
  if (seconds + reach.last_step + kSlackSeconds >= declared) {
    return std::nullopt;
  }
  return cut_short(fmt::format("it ends at {:.1f} s, and its header says {:.1f} s", seconds, declared),
                   /*is_in_last_packet=*/true);
}

}  // namespace

void Reach::add(const AVPacket& packet, const AVStream& stream) {
  const double time = static_cast<double>(av::timestamp(packet.dts).value_or(0)) * av_q2d(stream.time_base);
  if (stream.codecpar->codec_type == AVMEDIA_TYPE_AUDIO) {
    sound_seconds = std::max(sound_seconds, time);
    return;
  }
  last_step = packets++ > 0 && time > seconds ? time - seconds : last_step;
  seconds = std::max(seconds, time);
  last_start = std::max(last_start, packet.pos);
  byte = packet.pos + packet.size;
}

bool needs_sound(const AVFormatContext& file) {
  return std::string_view(file.iformat->name) == "flv";
}

std::optional<Shortfall> shortfall_at_start(AVFormatContext& file, AVStream& stream) {
  const std::int64_t size = avio_size(file.pb);
  const AVIndexEntry* last = avformat_index_get_entry(&stream, avformat_index_get_entries_count(&stream) - 1);
  if (last != nullptr && size >= 0 && last->pos + last->size > size) {
    return cut_short(fmt::format("it has {} bytes, and its index needs {}", size, last->pos + last->size));
  }
  return std::nullopt;
}

std::optional<Shortfall> shortfall_at_end(AVFormatContext& file, const AVStream& stream, const Reach& reach) {
  const std::string_view format = file.iformat->name;
  // MPEG-TS gives no frame its length, so this is the only sign that the last one is incomplete. A capture
  // may have begun inside a packet.
  if (const std::int64_t spacing = transport_packet_bytes(file), size = avio_size(file.pb);
      spacing > 0 && size % spacing > 0 && (size - reach.last_start) % spacing > 0) {
    return cut_short("it ends inside a packet", /*is_in_last_packet=*/true);
  }
  if (format == "yuv4mpegpipe" && reach.byte < avio_size(file.pb)) {
    return cut_short("it ends inside a frame");
  }
  // Both give out a last frame that is incomplete.
  if ((format == "dv" && reach.byte > avio_size(file.pb)) || (format == "gif" && !has_gif_trailer(file))) {
    return cut_short("it ends inside a frame", /*is_in_last_packet=*/true);
  }
  if (format == "ogg" && !has_last_ogg_page(file)) {
    return cut_short("its last page is missing");
  }
  // MXF counts in frames. Without a length in the header, libavformat guesses one.
  if (format == "mxf" && file.duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
      reach.packets < stream.duration) {
    return cut_short(fmt::format("it has {} frames, and its header says {}", reach.packets, stream.duration));
  }
  return shortfall_in_time(file, stream, reach);
}

}  // namespace skysift::av
