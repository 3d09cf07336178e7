#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include "pipeline/media/login_refused.h"
#include "pipeline/sources/reader.h"
#include "pipeline/sources/rtsp/live_frames.h"
#include "pipeline/sources/rtsp/session.h"
#include "pipeline/threads/pause.h"

namespace skysift {
namespace {

using rtsp::Clock;
using Seconds = std::chrono::duration<double>;

/// The pause before the next attempt doubles from `first` to `longest`.
struct BackOff {
  Seconds first;
  Seconds longest;
};
constexpr BackOff kAfterFailure{Seconds(0.25), Seconds(10)};
constexpr BackOff kAfterRefusedLogin{Seconds(15), Seconds(120)};

/// Video that gives no frame has at least so long, since key frames can be rare.
constexpr Seconds kKeyFrameWait{60};

/// One connection, read by a thread of its own. Its owner keeps the deadlines, and ends it by destroying it.
class Feed {
 public:
  Feed(const CameraAddress& camera, Clock::duration time_to_settle)
      : camera_(camera),
        backlog_(Clock::now() + time_to_settle),
        thread_([this](const std::stop_token& stop) { read(stop); }) {}

  /// Nothing after `stop`. Throws Error if the connection ends, or gives no picture in time.
  std::optional<rtsp::Backlog::Entry> next(const std::stop_token& stop) {
    for (;;) {
      const bool was_set_up = is_set_up_;
      const auto deadline = Clock::now() + duration_cast<Clock::duration>(Seconds(camera_.timeout));
      std::optional<rtsp::Backlog::Entry> entry = backlog_.pop(deadline, stop);
      has_pictures_ = has_pictures_ || entry;
      if (entry || stop.stop_requested()) {
        return entry;
      }
      if (!is_set_up_) {
        throw Error(fmt::format("no answer from {} within {} s", camera_.host, camera_.timeout));
      }
      if (was_set_up) {  // Otherwise the set-up has used some of the video's time.
        const bool may_be_blocked = camera_.udp && !has_pictures_;
        throw Error(fmt::format("no video for {} s{}", camera_.timeout,
                                may_be_blocked ? "; a firewall may be blocking UDP" : ""));
      }
    }
  }

  /// Known once `next` has given a picture.
  [[nodiscard]] const rtsp::VideoTrack& track() const { return track_; }
  [[nodiscard]] const std::shared_ptr<rtsp::LiveTelemetry>& telemetry() const { return telemetry_; }

 private:
  void read(const std::stop_token& stop) {
    const auto on_track = [this](const rtsp::VideoTrack& track) {
      track_ = track;
      is_set_up_ = true;
    };
    try {
      rtsp::run_session(
          camera_, stop, on_track, [this](rtsp::AccessUnit unit) { backlog_.push(std::move(unit)); },
          *telemetry_);
    } catch (...) {
      backlog_.close(std::current_exception());
    }
  }

  const CameraAddress& camera_;
  rtsp::VideoTrack track_;
  std::atomic<bool> is_set_up_ = false;
  bool has_pictures_ = false;
  std::shared_ptr<rtsp::LiveTelemetry> telemetry_ = std::make_shared<rtsp::LiveTelemetry>();
  rtsp::Backlog backlog_;
  std::jthread thread_;  ///< Last, so that it ends before the other members do.
};

void read_connection(const CameraAddress& camera, bool in_hardware, rtsp::LiveFrames& frames,
                     const std::stop_token& stop) {
  constexpr std::chrono::seconds kHardwareStart{15};
  Feed feed(camera, in_hardware ? kHardwareStart : Clock::duration{});
  std::optional<rtsp::Backlog::Entry> entry = feed.next(stop);
  if (entry) {
    frames.begin_connection(feed.track(), feed.telemetry());
  }
  const Seconds patience = std::max(Seconds(camera.timeout), kKeyFrameWait);
  for (; entry; entry = feed.next(stop)) {
    frames.add(std::move(*entry));
    if (Clock::now() - frames.last_progress() > patience) {
      throw Error(fmt::format("video comes, but no frame of it could be decoded for {} s", patience.count()));
    }
  }
}

/// A little less than `pause`, by chance, so that the cameras of one recorder do not all call at once.
void sleep_about(Seconds pause, const std::stop_token& stop) {
  std::random_device chance;
  pause_for(pause * std::uniform_real_distribution(0.8, 1.0)(chance), stop);
}

}  // namespace

void read_stream(const SourceSpec& camera, const ReadContext& context, StreamReceiver& receiver,
                 const std::stop_token& stop) {
  rtsp::LiveFrames frames(camera.name, context, receiver);
  Seconds pause{0};
  while (!stop.stop_requested()) {
    std::string cause;
    BackOff back_off = kAfterFailure;
    try {
      read_connection(camera.camera.value(), context.hardware != nullptr, frames, stop);
    } catch (const DeviceError&) {
      throw;
    } catch (const rtsp::LoginRefused& refusal) {
      cause = refusal.what();
      back_off = kAfterRefusedLogin;
    } catch (const std::exception& error) {
      cause = error.what();
    }
    const bool gave_frames = frames.end_connection();
    if (!stop.stop_requested()) {
      receiver.disconnected(cause);
      pause = gave_frames ? back_off.first : std::clamp(2 * pause, back_off.first, back_off.longest);
      sleep_about(pause, stop);
    }
  }
}

}  // namespace skysift
