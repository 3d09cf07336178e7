#include "pipeline/sources/rtsp/live_frames.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace skysift::rtsp {
namespace {

/// More pictures than a decoder holds back.
constexpr std::size_t kMaxArrivals = 64;

StreamTraits live_traits() {
  StreamTraits traits;
  traits.tick_denominator = RtpTimeline::kTicksPerSecond;
  traits.frame_rate = 30;  // Only for timestamps that do not rise.
  return traits;
}

/// A thread that is held up between reading the two clocks gets too late a time, so the best of three counts.
std::chrono::system_clock::time_point on_system_clock(Clock::time_point time) {
  const auto estimate = [time] {
    const Clock::duration age = Clock::now() - time;
    return std::chrono::system_clock::now() - age;
  };
  return std::min({estimate(), estimate(), estimate()});
}

}  // namespace

LiveFrames::LiveFrames(std::string name, const ReadContext& context, StreamReceiver& receiver)
    : name_(std::move(name)),
      context_(context),
      receiver_(receiver),
      assembler_(live_traits(), screen_, name_, *this) {
  assembler_.take_telemetry_from([this](double /*time*/, std::optional<std::int64_t> ticks) {
    const Arrival* arrival = telemetry_ ? arrival_of(ticks) : nullptr;
    return arrival != nullptr ? telemetry_->of_picture(arrival->timestamp) : nullptr;
  });
}

void LiveFrames::begin_connection(const VideoTrack& track, std::shared_ptr<LiveTelemetry> telemetry) {
  telemetry_ = std::move(telemetry);
  timeline_.restart();
  last_progress_ = Clock::now();
  decoder_.emplace(name_, track, context_, screen_,
                   [this](Decoded decoded) { assemble(std::move(decoded)); });
}

void LiveFrames::add(Backlog::Entry entry) {
  LiveDecoder& decoder = decoder_.value();
  if (entry.dropped_before > 0) {
    decoder.interrupt();
    decoder.hurry();
    until_caught_up_ = 2;  // The key frame, and the first that is shown after it.
    for (std::size_t i = 0; i < entry.dropped_before; ++i) {
      receiver_.dropped();
    }
  }
  if (entry.unit.follows_loss) {
    decoder.interrupt();
    damaged(name_,
            fmt::format("packets were lost after frame {}; frames are left out until the next key frame",
                        last_index_));
  }

  const std::int64_t ticks = timeline_.ticks_of(entry.unit.timestamp, entry.unit.arrival);
  arrivals_.push_front({ticks, entry.unit.timestamp, entry.unit.arrival});
  arrivals_.resize(std::min(arrivals_.size(), kMaxArrivals));
  if (decoder.send(std::move(entry.unit.bytes), ticks)) {
    until_caught_up_ = std::max(until_caught_up_ - 1, 0);
  } else if (until_caught_up_ > 0) {
    receiver_.dropped();
  }
  if (screen_.take_complaint()) {
    damaged(name_,
            fmt::format("pictures after frame {} are built on a missing one, and are left out", last_index_));
  }
}

bool LiveFrames::end_connection() {
  try {
    if (decoder_) {
      decoder_->interrupt();
    }
  } catch (const Error& error) {  // It has most likely been reported, as the reason for this end.
    spdlog::debug("{}: {}", name_, error.what());
  }
  decoder_.reset();
  until_caught_up_ = 0;
  return std::exchange(has_frames_, false);
}

const LiveFrames::Arrival* LiveFrames::arrival_of(std::optional<std::int64_t> ticks) const {
  const auto found =
      std::ranges::find_if(arrivals_, [&](const Arrival& entry) { return entry.ticks == ticks; });
  return found != arrivals_.end() ? &*found : nullptr;
}

void LiveFrames::assemble(Decoded decoded) {
  const Arrival* found = arrival_of(decoded.timestamp);
  const Clock::time_point arrival = found != nullptr ? found->time : Clock::now();
  assembler_.add(std::move(decoded), on_system_clock(arrival));
}

void LiveFrames::receive(Frame frame) {
  if (!std::exchange(has_frames_, true)) {
    receiver_.connected();
  }
  last_progress_ = Clock::now();
  last_index_ = frame.info.index;
  receiver_.receive(std::move(frame));
}

void LiveFrames::damaged(const std::filesystem::path& file, const std::string& cause) {
  if (has_frames_) {
    receiver_.damaged(file, cause);
  }
}

}  // namespace skysift::rtsp
