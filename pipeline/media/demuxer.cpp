#include "pipeline/media/demuxer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "pipeline/media/complaints.h"
#include "pipeline/media/nal_units.h"

namespace skysift {
namespace {

constexpr double kAssumedFrameRate = 25;
/// A longer GOP is decoded from its start, rather than held in memory.
constexpr std::size_t kMaxSkippedGop = 1000;

/// Headers that wait for a picture. A stream of nothing else must not fill the memory.
constexpr int kMaxHeaderBytes = 64 << 10;

/// Their decoders would build a picture on a made-up one, or fail, and their key frames are always flagged.
constexpr std::array kNeedKeyFrame{
    AV_CODEC_ID_AV1,       AV_CODEC_ID_FFV1, AV_CODEC_ID_FLV1, AV_CODEC_ID_H263, AV_CODEC_ID_MPEG4,
    AV_CODEC_ID_MSMPEG4V3, AV_CODEC_ID_VP8,  AV_CODEC_ID_VP9,  AV_CODEC_ID_WMV1, AV_CODEC_ID_WMV2};

/// Whether a stream's first packet is of no use. The screen finds the start of H.264 and HEVC by itself, and
/// FFmpeg that of MPEG-2, if probing has come as far as its headers.
bool is_in_mid_gop(const AVPacket& first, const AVCodecParameters& stream) {
  return (first.flags & AV_PKT_FLAG_KEY) == 0 &&
         (std::ranges::count(kNeedKeyFrame, stream.codec_id) > 0 ||
          (stream.codec_id == AV_CODEC_ID_MPEG2VIDEO && stream.width == 0));
}

std::optional<AnnexBConverter> converter_for(const AVCodecParameters& stream) {
  const bool has_units = stream.codec_id == AV_CODEC_ID_H264 || stream.codec_id == AV_CODEC_ID_HEVC;
  return has_units ? std::optional<AnnexBConverter>(std::in_place, stream) : std::nullopt;
}

/// Beside damage, that is a sign that the damage begins in the packet.
bool ends_in_zeros(const AVPacket& packet) {
  return packet.size > 2 && packet.data[packet.size - 1] == 0 && packet.data[packet.size - 2] == 0;
}

std::string near(std::int64_t byte) {
  return byte < 0 ? "" : fmt::format(" near byte {}", byte);
}

}  // namespace

Demuxer::Demuxer(const std::filesystem::path& path, DamageHandler on_damage)
    : on_damage_(std::move(on_damage)),
      file_(av::open_video_file(path, &met_in_probing_)),
      stream_(av::select_main_video(*file_)),
      converter_(converter_for(*stream_->codecpar)),
      screen_(parameters().codec_id, av::header_of(parameters())) {
  if (converter_ && parameters().video_delay > 0 && av::has_whole_frames(parameters())) {
    screen_.expect_reordering();
  }
  for (AVStream* other : std::span(file_->streams, file_->nb_streams)) {
    if (av::needs_sound(*file_) && other->codecpar->codec_type == AVMEDIA_TYPE_AUDIO) {
      other->discard = AVDISCARD_DEFAULT;
    }
  }
  if (const std::optional<av::Shortfall> shortfall = av::shortfall_at_start(*file_, *stream_)) {
    on_damage_(shortfall->cause);
  }
}

av::Owned<AVPacket> Demuxer::read() {
  for (;;) {
    while (ahead_.size() < 2) {
      ahead_.push_back(read_entry());
    }
    Entry entry = std::move(ahead_.front());
    ahead_.pop_front();
    if (!entry.packet) {
      return nullptr;
    }
    const Entry& next = ahead_.front();
    const bool damage_starts_in_it =
        (!next.packet && last_is_incomplete_) || (next.follows_damage && ends_in_zeros(*entry.packet));
    const bool lacks_start = std::exchange(is_at_start_, false) && is_in_mid_gop(*entry.packet, parameters());
    screen_.count_missing(entry.missing_before + (damage_starts_in_it ? 1 : 0));
    if (entry.follows_damage || entry.follows_seam || damage_starts_in_it || lacks_start) {
      screen_.report_loss();
    }
    const bool is_admitted = !damage_starts_in_it && screen_.admit(*entry.packet);
    if (screen_.take_complaint()) {
      on_damage_(
          fmt::format("pictures{} are built on a missing one, and are left out", near(entry.packet->pos)));
    }
    if (is_admitted) {
      return std::move(entry.packet);
    }
  }
}

Demuxer::Entry Demuxer::read_entry() {
  Entry entry;
  while (!ended_ && !entry.packet) {
    av::Owned<AVPacket> packet = av::own(av_packet_alloc());
    const av::DemuxerComplaint complaint;
    const int result = reader_.read(*packet);
    const std::string probed = take_probed_damage(result < 0 ? nullptr : packet.get());
    if (const std::string cause = probed.empty() ? complaint.text() : probed; !cause.empty()) {
      report(entry, cause);
    }
    if (result < 0) {
      ended_ = true;
      if (const std::optional<std::string> cause = cause_of_early_end(result)) {
        report(entry, *cause);
      }
    } else if (packet->stream_index != stream_->index) {
      note_other_stream(*packet);
    } else if (packet->size > 0) {
      take_video_packet(std::move(packet), entry);
    }
  }
  return entry;
}

/// The entry stays without a packet if this one is damaged, or holds only headers.
void Demuxer::take_video_packet(av::Owned<AVPacket> packet, Entry& entry) {
  const std::int64_t position = packet->pos;
  const int missing = avi_index_.follow(*packet);
  entry.missing_before += missing;
  reach_.add(*packet, *stream_);
  const av::TransportSeams::Step step = seams_.follow(*file_, *packet);
  if (missing > 0 || step == av::TransportSeams::Step::kLoss) {
    report(entry, fmt::format("frames are missing{}", near(position)));
  }
  // Only H.264 and HEVC would tell if the pictures that lead a new recording's key frame lack a frame.
  entry.follows_seam |= step == av::TransportSeams::Step::kRestart && !converter_;
  if ((packet->flags & AV_PKT_FLAG_CORRUPT) != 0) {
    packet.reset();
  } else if (converter_) {
    packet = converter_->convert(*packet);
  }
  if (packet) {
    entry.packet = converter_ ? with_headers(std::move(packet)) : std::move(packet);
  } else if (!entry.follows_damage) {
    report(entry, fmt::format("the data{} is damaged", near(position)));
  }
}

void Demuxer::report(Entry& entry, const std::string& cause) {
  entry.follows_damage = true;
  on_damage_(cause);
}

/// The first cause before the packet, which is null at the end. Empty if there is none.
std::string Demuxer::take_probed_damage(const AVPacket* packet) {
  if (packet != nullptr && packet->stream_index != stream_->index) {
    return "";
  }
  const auto is_before = [&](const av::Complaint& complaint) {
    return packet == nullptr || complaint.byte <= packet->pos;
  };
  std::string cause;
  for (; !met_in_probing_.empty() && is_before(met_in_probing_.front()); met_in_probing_.pop_front()) {
    cause = cause.empty() ? met_in_probing_.front().text : cause;
  }
  // Writers are careless with what comes before the pictures.
  const bool starts_well = packet != nullptr && reach_.packets == 0 && (packet->flags & AV_PKT_FLAG_KEY) != 0;
  return starts_well ? "" : cause;
}

/// A packet without a picture is an error to FFmpeg's decoder, so its units wait for the next. Null then.
av::Owned<AVPacket> Demuxer::with_headers(av::Owned<AVPacket> packet) {
  if (headers_) {
    packet = av::join({{av::bytes_of(*headers_), av::bytes_of(*packet)}}, *packet);
    headers_.reset();
  }
  if (packet->size <= kMaxHeaderBytes && read_packet_head(*packet, parameters()).role == PictureRole::kNone) {
    headers_ = std::move(packet);
    return nullptr;
  }
  return packet;
}

/// `result` is what ended the reading.
std::optional<std::string> Demuxer::cause_of_early_end(int result) {
  if (result != AVERROR_EOF) {
    last_is_incomplete_ = result == av::kFileHasShrunk;
    return "cannot read to the end: " + av::error_text(result);
  }
  if (const std::optional<av::Shortfall> shortfall = av::shortfall_at_end(*file_, *stream_, reach_)) {
    last_is_incomplete_ = shortfall->is_in_last_packet;
    return shortfall->cause;
  }
  if (const int missing = avi_index_.left_over(); missing > 0) {
    return fmt::format("it lacks {} of the frames in its index", missing);
  }
  if (later_video_ && *later_video_ >= reach_.byte) {
    return fmt::format("its video goes on in another stream near byte {}, which is not read", *later_video_);
  }
  return std::nullopt;
}

/// The videos that were known at the start are discarded, so one that comes here has begun on the way.
void Demuxer::note_other_stream(const AVPacket& packet) {
  const AVStream& stream = *file_->streams[packet.stream_index];
  if (stream.codecpar->codec_type == AVMEDIA_TYPE_AUDIO && av::needs_sound(*file_)) {
    reach_.add(packet, stream);
  }
  if (!later_video_ && stream.discard != AVDISCARD_ALL && stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO) {
    later_video_ = packet.pos;
  }
}

// `ahead_` holds the packets since the last key frame that is not past the time. Those before it are counted.
SkippedStart Demuxer::skip_towards(double seconds) {
  if (seconds <= 0 || !av::has_whole_frames(parameters())) {
    return {};  // Packets of single fields could not be counted as frames.
  }
  const auto is_shown = [](const Entry& entry) { return (entry.packet->flags & AV_PKT_FLAG_DISCARD) == 0; };
  std::int64_t frames = 0;
  std::optional<std::int64_t> origin;  // The timestamp of the first frame that is shown.
  std::int64_t last_decoded = AV_NOPTS_VALUE;
  // Otherwise the timestamps do not show which pictures lead an open GOP.
  bool is_in_display_order = parameters().video_delay == 0;
  while (ahead_.size() < kMaxSkippedGop) {
    const Entry& entry = ahead_.emplace_back(read_entry());
    const AVPacket* packet = entry.packet.get();
    if (packet == nullptr || entry.follows_damage || entry.follows_seam || packet->pts == AV_NOPTS_VALUE ||
        packet->dts < std::exchange(last_decoded, packet->dts)) {
      break;
    }
    const AVPacket& key = *ahead_.front().packet;
    const bool is_leading = packet->pts < key.pts;
    if ((key.flags & AV_PKT_FLAG_KEY) == 0 || (is_leading && frames == 0 && is_shown(entry))) {
      break;  // Only the decoder knows with which frame such a start begins.
    }
    origin = is_shown(entry) ? std::min(origin.value_or(packet->pts), packet->pts) : origin;
    is_in_display_order |= packet->pts != packet->dts;
    const double time =
        static_cast<double>(packet->pts - origin.value_or(packet->pts)) * av_q2d(stream_->time_base);
    const bool is_key = (packet->flags & AV_PKT_FLAG_KEY) != 0;
    if (is_key && (time > seconds || !starts_cleanly(*packet, /*may_be_open=*/is_in_display_order))) {
      break;
    }
    if (is_key && packet->pts > key.pts && time > 0) {
      frames += std::count_if(ahead_.begin(), ahead_.end() - 1, is_shown);
      ahead_.erase(ahead_.begin(), ahead_.end() - 1);
    } else if (frames > 0 && is_leading) {
      frames += is_shown(entry) ? 1 : 0;
      ahead_.pop_back();
    }
  }
  return {frames, origin.value_or(0)};
}

/// Whether a decoder that has seen only the header can begin with this key frame.
bool Demuxer::starts_cleanly(const AVPacket& key, bool may_be_open) const {
  if (!converter_) {
    return true;
  }
  const PacketHead head = read_packet_head(key, parameters());
  const bool is_start =
      head.role == PictureRole::kRestart || (head.role == PictureRole::kOpenStart && may_be_open);
  // Once the stream has brought parameter sets of its own, the header's may be out of date.
  const bool first_brought_sets =
      !read_packet_head(*ahead_.front().packet, parameters()).parameter_sets.empty();
  return is_start && (!head.parameter_sets.empty() || !first_brought_sets);
}

const AVCodecParameters& Demuxer::parameters() const {
  return converter_ ? converter_->parameters() : *stream_->codecpar;
}

StreamTraits Demuxer::traits() const {
  const AVCodecParameters& codec = *stream_->codecpar;
  const AVRational aspect = stream_->sample_aspect_ratio;
  const AVRational rate = av_guess_frame_rate(file_.get(), stream_, nullptr);
  return {
      .orientation = av::orientation_of(*stream_),
      .pixel_aspect = aspect.num > 0 && aspect.den > 0 ? std::optional(av_q2d(aspect)) : std::nullopt,
      .tick_numerator = stream_->time_base.num,
      .tick_denominator = stream_->time_base.den,
      .frame_rate = rate.num > 0 && rate.den > 0 ? av_q2d(rate) : kAssumedFrameRate,
      .color = ColorTags{codec.color_primaries, codec.color_trc, codec.color_space, codec.chroma_location}};
}

std::int64_t Demuxer::estimated_frames() const {
  if (stream_->nb_frames > 0) {
    return stream_->nb_frames;
  }
  const double seconds = static_cast<double>(std::max<std::int64_t>(file_->duration, 0)) / AV_TIME_BASE;
  return std::llround(seconds * traits().frame_rate);
}

}  // namespace skysift
