#include "pipeline/telemetry/embedded_track.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "pipeline/media/video_file.h"
#include "pipeline/telemetry/cue_text.h"
#include "pipeline/telemetry/klv_reader.h"
#include "pipeline/telemetry/subtitle_packets.h"
#include "pipeline/telemetry/transport_clock.h"

namespace skysift::telemetry {
namespace {

/// In MPEG-TS, records are looked for so far past a frame, and no further.
constexpr double kSecondsAhead = 15;
/// Packets that wait for the video after them.
constexpr std::size_t kMaxWaiting = 256;

bool is_transport_stream(const AVFormatContext& file) {
  return std::string_view(file.iformat->name) == "mpegts";
}

/// Not every muxer of MPEG-TS labels its KLV.
bool may_be_klv(const AVFormatContext& file, const AVStream& stream) {
  const AVCodecID codec = stream.codecpar->codec_id;
  return codec == AV_CODEC_ID_SMPTE_KLV ||
         (is_transport_stream(file) && (codec == AV_CODEC_ID_BIN_DATA || codec == AV_CODEC_ID_NONE));
}

class EmbeddedTrack final : public Track {
 public:
  EmbeddedTrack(const std::filesystem::path& path, const AVStream& video, CoordinateOrder order,
                ProblemHandler on_damage)
      : file_(av::open_for_other_tracks(path)),
        video_(av::select_main_video(*file_)),
        origin_(seconds(video, video.start_time).value_or(0)),
        order_(order),
        on_damage_(std::move(on_damage)) {
    for (AVStream* stream : std::span(file_->streams, file_->nb_streams)) {
      stream->discard = is_text(*stream) || may_be_klv(*file_, *stream) ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
    }
    if (is_transport_stream(*file_)) {
      const AVRational rate = av_guess_frame_rate(file_.get(), video_, nullptr);
      clock_.emplace(origin_, rate.num > 0 && rate.den > 0 ? 1 / av_q2d(rate) : 0);
      video_->discard = AVDISCARD_DEFAULT;
    }
  }

  void read_for(double time, Timeline& timeline) override {
    while (!has_ended_ && timeline.wants_more_for(time) &&
           !(clock_ && clock_->now() > time + kSecondsAhead)) {
      read_packet();
      for (; !waiting_.empty() && is_due(*waiting_.front()); waiting_.pop_front()) {
        for (Record& record : records_in(*waiting_.front())) {
          chosen_ = waiting_.front()->stream_index;
          timeline.add(std::move(record));
        }
      }
      timeline.forget_before(time);
    }
  }

 private:
  static std::optional<double> seconds(const AVStream& stream, std::int64_t ticks) {
    return av::timestamp(ticks) ? std::optional(static_cast<double>(ticks) * av_q2d(stream.time_base))
                                : std::nullopt;
  }

  void read_packet() {
    av::Owned<AVPacket> packet = av::own(av_packet_alloc());
    has_ended_ = reader_.read(*packet) < 0;
    if (has_ended_) {
      if (file_->pb->error < 0 && on_damage_) {  // The video's own demuxer reports a damaged container.
        on_damage_("its telemetry cannot be read to the end: " + av::error_text(file_->pb->error));
      }
      return;
    }
    const AVStream& stream = *file_->streams[packet->stream_index];
    if (&stream == video_) {
      if (const std::optional<double> shown = seconds(stream, packet->pts); shown && clock_) {
        clock_->add_video(packet->pos, *shown, seconds(stream, packet->dts).value_or(*shown),
                          (packet->flags & AV_PKT_FLAG_KEY) != 0);
      }
    } else if (is_text(stream) || may_be_klv(*file_, stream)) {
      waiting_.push_back(std::move(packet));
    }
  }

  [[nodiscard]] bool is_due(const AVPacket& packet) const {
    return !clock_ || clock_->has_passed(packet.pos) || has_ended_ || waiting_.size() > kMaxWaiting;
  }

  std::vector<Record> records_in(const AVPacket& packet) {
    const AVStream& stream = *file_->streams[packet.stream_index];
    const std::optional<double> shown = seconds(stream, packet.pts);
    if (chosen_.value_or(stream.index) != stream.index || (!shown && !clock_)) {
      return {};
    }
    const double time = clock_ ? clock_->time_of(packet.pos, shown) : *shown - origin_;
    if (!is_text(stream)) {
      KlvReader& reader = klv_readers_[stream.index];
      std::vector<Record> records = reader.read(av::bytes_of(packet), time);
      if (reader.damaged_packets() > 0) {
        report(time, "a KLV packet is cut short or has the wrong checksum");
      }
      return records;
    }

    CueText cue = read_cue_text(text_of(packet, stream.codecpar->codec_id), order_);
    if (!cue.problem.empty()) {
      report(time, cue.problem);
    }
    if (!cue.is_telemetry) {
      return {};
    }
    return {
        {time, time + std::max(seconds(stream, packet.duration).value_or(0), 0.0), std::move(cue.values)}};
  }

  /// Only the first damage is reported.
  void report(double time, std::string_view cause) {
    if (const ProblemHandler handle = std::exchange(on_damage_, nullptr)) {
      handle(fmt::format("the telemetry at {:.2f} s: {}", time, cause));
    }
  }

  av::Owned<AVFormatContext> file_;
  av::PacketReader reader_{*file_};
  AVStream* video_;
  double origin_;
  CoordinateOrder order_;
  ProblemHandler on_damage_;
  std::optional<TransportClock> clock_;
  std::deque<av::Owned<AVPacket>> waiting_;
  std::map<int, KlvReader> klv_readers_;  ///< By stream.
  std::optional<int> chosen_;
  bool has_ended_ = false;
};

}  // namespace

bool may_embed_telemetry(const AVFormatContext& file) {
  return std::ranges::any_of(std::span(file.streams, file.nb_streams), [&](const AVStream* stream) {
    return is_text(*stream) || may_be_klv(file, *stream);
  });
}

std::unique_ptr<Track> open_embedded(const std::filesystem::path& path, const AVStream& video,
                                     CoordinateOrder order, const ProblemHandler& on_damage) {
  return std::make_unique<EmbeddedTrack>(path, video, order, on_damage);
}

}  // namespace skysift::telemetry
