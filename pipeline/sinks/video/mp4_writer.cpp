#include "pipeline/sinks/video/mp4_writer.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <functional>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/telemetry/cue_text.h"

namespace skysift::video {

Mp4Writer::Mp4Writer(const std::filesystem::path& path, const Settings& settings, const Message& first,
                     Delay delay, std::unique_ptr<AtomicFile> journal)
    : journal_(std::move(journal)),
      file_(path),
      settings_(settings),
      form_(form_of(first)),
      fitter_(form_),
      timeline_(first.frame, settings.rate),
      encoder_(settings, first, timeline_, delay, muxer_) {
  if (settings.codec == Codec::kHevc) {
    encoder_.stream().codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');  // Apple's players take no other.
  }
  if (!first.is_live() && first.frame.file.empty() && !settings.rate) {
    source_tracks_.emplace(first.frame, muxer_);
  }
  if (needs_telemetry_track(first)) {
    telemetry_.emplace(muxer_);
  }
  muxer_.keep_journal(journal_.get());
  file_.begin();
}

// No track can be added later on.
bool Mp4Writer::needs_telemetry_track(const Message& first) const {
  if (source_tracks_) {
    return source_tracks_->has_klv() || (first.frame.telemetry && !source_tracks_->has_subtitles());
  }
  return first.frame.telemetry || !first.is_live();
}

bool Mp4Writer::suits(const Message& message) const {
  return form_of(message) == form_ && (telemetry_ || !message.frame.telemetry);
}

void Mp4Writer::add(const Message& message) {
  if (form_of(message) != form_) {
    note_other_form(message);
  }
  const std::int64_t timestamp = timeline_.stamp(message.frame);
  last_frame_ = message.frame;
  held_.push_back({message.frame, timestamp});
  encoder_.encode(fitter_.fit(message), timestamp, std::bind_front(&Mp4Writer::write, this));
}

void Mp4Writer::note_other_form(const Message& message) {
  const Size size = form_of(message).size;
  const std::string change =
      size == form_.size
          ? fmt::format("frame {} codes its colours in another way than the first", message.frame.index)
          : fmt::format("frame {} is {}x{}, and the first was {}x{}", message.frame.index, size.width,
                        size.height, form_.size.width, form_.size.height);
  if (settings_.codec == Codec::kLossless) {
    throw Error(change + ", which one lossless video cannot hold");
  }
  if (!std::exchange(has_fitted_, true)) {
    spdlog::info("{}: {}; such frames are made to fit", message.source, change);
  }
}

void Mp4Writer::write(AVPacket& packet) {
  if (!held_.empty()) {
    const Held oldest = std::move(held_.front());
    held_.pop_front();
    if (source_tracks_) {
      source_tracks_->copy_until(oldest.frame.time, *oldest.frame.provenance);
    }
    if (telemetry_ && oldest.frame.telemetry) {
      const std::int64_t end =
          held_.empty() ? oldest.timestamp + encoder_.last_duration() : held_.front().timestamp;
      telemetry_->add(timeline_.seconds(oldest.timestamp), timeline_.seconds(end),
                      telemetry::cue_text_of(*oldest.frame.telemetry));
    }
  }
  muxer_.write(encoder_.stream(), packet, timeline_.tick());
}

AtomicFile& Mp4Writer::finish() {
  encoder_.drain(std::bind_front(&Mp4Writer::write, this));
  if (source_tracks_) {
    source_tracks_->finish(last_frame_,
                           start() + timeline_.seconds(timeline_.last() + encoder_.last_duration()));
  }
  return file_.finish();
}

}  // namespace skysift::video
