#include "pipeline/sinks/video/source_tracks.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/error.h"
#include "pipeline/telemetry/subtitle_packets.h"

namespace skysift::video {
namespace {

/// How far the tracks of a file may be out of step, in seconds.
constexpr double kInterleaving = 2;
/// A timestamp that falls back by less than this is taken for a slip, not for a new run.
constexpr double kShortestJump = 0.1;
/// The sound before the first frame is of no use, save for what a decoder needs to settle.
constexpr double kLeadIn = 0.5;
/// Cues are timed to the millisecond.
constexpr double kRounding = 0.001;

void copy_tag(const AVDictionary* from, AVDictionary*& to, const char* name) {
  if (const AVDictionaryEntry* tag = av_dict_get(from, name, nullptr, 0)) {
    av_dict_set(&to, name, tag->value, 0);
  }
}

}  // namespace

SourceTracks::SourceTracks(const FrameInfo& first, Muxer& muxer)
    : path_(first.provenance->file),
      start_(first.time),
      end_(first.provenance->end.value_or(HUGE_VAL)),
      clock_offset_(first.provenance->clock_offset),
      sidecar_(first, end_, muxer),
      file_(av::open_for_other_tracks(path_)) {
  if (SubtitleTrack* track = sidecar_.track()) {
    subtitles_.push_back(track);
  }
  for (const char* name : {"creation_time", "location"}) {
    copy_tag(file_->metadata, muxer.tags(), name);
  }
  for (AVStream* stream : std::span(file_->streams, file_->nb_streams)) {
    try {
      add_track(*stream, first, muxer);
    } catch (const Error& error) {
      spdlog::warn("{}: track {} is left out of the video: {}", path_.string(), stream->index, error.what());
    }
    stream->discard = tracks_.contains(stream->index) ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
  }
  has_ended_ = tracks_.empty();
}

void SourceTracks::add_track(const AVStream& source, const FrameInfo& first, Muxer& muxer) {
  const AVCodecParameters& content = *source.codecpar;
  Track track;
  track.clock_offset = clock_offset_;
  if (content.codec_type == AVMEDIA_TYPE_AUDIO) {
    track.audio = std::make_unique<AudioTrack>(source, muxer);
  } else if (content.codec_type != AVMEDIA_TYPE_SUBTITLE) {
    return;
  } else if (telemetry::is_text(source)) {
    track.subtitles.emplace(muxer, first.telemetry);
  } else {
    throw Error(fmt::format("MP4 takes no subtitles in {}", avcodec_get_name(content.codec_id)));
  }
  AVStream& added = track.subtitles ? track.subtitles->stream() : track.audio->stream();
  copy_tag(source.metadata, added.metadata, "language");
  added.disposition = source.disposition & AV_DISPOSITION_DEFAULT;
  Track& kept = tracks_.emplace(source.index, std::move(track)).first->second;
  if (kept.subtitles) {
    subtitles_.push_back(&*kept.subtitles);
  }
}

bool SourceTracks::has_klv() const {
  const auto is_klv = [](const AVStream* stream) {
    return stream->codecpar->codec_id == AV_CODEC_ID_SMPTE_KLV;
  };
  return std::ranges::any_of(std::span(file_->streams, file_->nb_streams), is_klv);
}

void SourceTracks::copy_until(double time, const Provenance& source) {
  clock_offset_ = source.clock_offset;
  sidecar_.copy_until(time);
  copy_until(time);
}

void SourceTracks::finish(const FrameInfo& last, double last_frame_end) {
  sidecar_.copy_until(last_frame_end + kRounding);
  copy_until(end_ + kInterleaving);
  if (last.provenance->end && last.telemetry) {
    for (SubtitleTrack* track : subtitles_) {
      track->add_last_frame(last.time - start_, last_frame_end - start_, *last.telemetry);
    }
  }
  for (auto& [index, track] : tracks_) {
    if (track.audio) {
      track.audio->finish();
      if (track.audio->damaged_packets() > 0) {
        spdlog::warn("{}: the sound of track {} is damaged, and has gaps in the video", path_.string(),
                     index);
      }
    }
  }
}

void SourceTracks::copy_until(double time) {
  for (; next_ || read_next(); next_.reset()) {
    Track& track = tracks_.at(next_->stream_index);
    const double stamp =
        static_cast<double>(next_->pts) * av_q2d(file_->streams[next_->stream_index]->time_base);
    if (!follow_jump(track, stamp, time) || stamp - track.clock_offset > time) {
      return;
    }
    write(track, stamp - track.clock_offset);
  }
}

bool SourceTracks::read_next() {
  while (!has_ended_ && !next_) {
    av::Owned<AVPacket> packet = av::own(av_packet_alloc());
    has_ended_ = reader_.read(*packet) < 0;  // The video's reader reports a damaged container.
    av::check(file_->pb->error, "cannot read the source's sound and subtitles");
    if (!has_ended_ && tracks_.contains(packet->stream_index) && packet->pts != AV_NOPTS_VALUE &&
        packet->size > 0 && (packet->flags & AV_PKT_FLAG_CORRUPT) == 0) {
      next_ = std::move(packet);
    }
  }
  return next_ != nullptr;
}

/// Where recordings were joined, all timestamps begin again. A track then takes the video's new offset, so
/// that they stay in step. False while it has to wait for the video to get there.
bool SourceTracks::follow_jump(Track& track, double stamp, double video_time) const {
  if (!track.last_time || stamp - track.clock_offset > *track.last_time - kShortestJump) {
    return true;
  }
  if (clock_offset_ < track.clock_offset - kShortestJump) {
    track.clock_offset = clock_offset_;
  } else if (video_time < track.last_end + kInterleaving) {
    return false;
  } else {
    track.clock_offset = stamp - track.last_end;
  }
  track.last_time.reset();
  return true;
}

void SourceTracks::write(Track& track, double time) {
  const AVStream& source = *file_->streams[next_->stream_index];
  const double tick = av_q2d(source.time_base);
  track.last_time = time;
  track.last_end = time + static_cast<double>(next_->duration) * tick;
  if (time >= end_ || track.last_end < start_ - kLeadIn) {
    return;
  }
  if (track.subtitles) {
    track.subtitles->add(time - start_, std::min(track.last_end, end_) - start_,
                         telemetry::text_of(*next_, source.codecpar->codec_id));
  } else {
    next_->pts = next_->dts = std::llround((time - start_) / tick);
    track.audio->add(*next_);
  }
}

}  // namespace skysift::video
