#include "pipeline/sinks/video/rtsp_sink.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "pipeline/graph/receipts.h"
#include "pipeline/media/login_refused.h"
#include "pipeline/sinks/video/camera_lanes.h"
#include "pipeline/sinks/video/rtsp_stream.h"
#include "pipeline/text/describe.h"
#include "pipeline/threads/pause.h"

namespace skysift::video {
namespace {

using namespace std::chrono_literals;
using Clock = RtspStream::Clock;

/// The pause after a failure doubles from the first to the longest.
constexpr Clock::duration kFirstPause = 250ms;
constexpr Clock::duration kLongestPause = 5s;
constexpr Clock::duration kPauseAfterRefusedLogin = 15s;

/// The paths on the server that are in use. Two sources on one would throw each other off. Thread-safe.
class Paths {
 public:
  /// The path is the source's for as long as the result lives. Throws Error if it is another's.
  std::shared_ptr<void> claim(const std::string& path, const std::string& source) {
    const std::lock_guard lock(mutex_);
    if (const auto [entry, is_new] = owners_.emplace(path, source); !is_new) {
      throw Error(
          fmt::format("{} is being published at this url; put {{source}} into its path", entry->second));
    }
    return {nullptr, [this, path](void*) {
              const std::lock_guard releasing(mutex_);
              owners_.erase(path);
            }};
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> owners_;
};

/// One source's stream, through as many connections as it takes.
class Publisher {
 public:
  Publisher(std::string source, const CameraAddress& server, const Settings& settings, Paths& paths,
            std::stop_token stop)
      : source_(std::move(source)),
        address_(address_for(server, source_)),
        claim_(paths.claim(address_.resource, source_)),
        settings_(settings),
        stop_(std::move(stop)) {}

  [[nodiscard]] const std::string& source() const { return source_; }

  /// False if the frame was not sent. A camera gets one try, and a file as many as it takes, until a stop.
  bool send(const Message& message) {
    if (message.is_live()) {
      return Clock::now() >= next_try_ && try_to_send(message);
    }
    while (pause_for(next_try_ - Clock::now(), stop_)) {
      if (try_to_send(message)) {
        return true;
      }
    }
    return false;
  }

 private:
  bool try_to_send(const Message& message) {
    try {
      if (!stream_ || stream_->form() != form_of(message)) {
        if (stop_.stop_requested()) {
          return false;
        }
        connect(message);
      }
      stream_->send(message);
      return true;
    } catch (const rtsp::LoginRefused& refusal) {
      if (!message.is_live()) {
        throw;
      }
      back_off(refusal.what(), kPauseAfterRefusedLogin);
    } catch (const ServerFailure& failure) {
      const bool had_lasted = stream_ && Clock::now() - connected_ > kLongestPause;
      back_off(failure.what(), had_lasted ? kFirstPause : std::clamp(2 * pause_, kFirstPause, kLongestPause));
    }
    return false;
  }

  void connect(const Message& first) {
    stream_.reset();
    stream_.emplace(address_, settings_, first, stop_);
    connected_ = Clock::now();
    last_cause_.clear();
    spdlog::info("{}: publishing to rtsp://{}", source_, address_.host);
  }

  void back_off(const std::string& cause, Clock::duration pause) {
    stream_.reset();
    pause_ = pause;
    next_try_ = Clock::now() + pause;
    if (std::exchange(last_cause_, cause) != cause) {  // A server can be away for weeks.
      spdlog::warn("{}: {}; trying again", source_, cause);
    }
  }

  const std::string source_;
  const CameraAddress address_;
  const std::shared_ptr<void> claim_;
  const Settings& settings_;
  const std::stop_token stop_;
  std::optional<RtspStream> stream_;
  Clock::time_point connected_;
  Clock::time_point next_try_;
  Clock::duration pause_{};
  std::string last_cause_;
};

class RtspSink final : public Sink, public Receipts {
 public:
  RtspSink(const SinkContext& context, Settings settings, CameraAddress server)
      : settings_(std::move(settings)),
        server_(std::move(server)),
        stop_(context.stop),
        cameras_({.drops_oldest = true, .burst = settings_.camera_burst},
                 [this](FrameLane& lane) { publish_camera(lane); }) {}

  void write(const Message& message) override {
    if (message.is_live()) {
      dropped_ += cameras_.write(message) ? 1 : 0;
      return;
    }
    std::unique_ptr<Publisher> publisher = std::move(file_);  // It goes back only if all is well.
    // Files come one at a time, but the end of one may follow the first frames of the next.
    if (!publisher || publisher->source() != message.source) {
      publisher.reset();
      publisher = make_publisher(message.source);
    }
    count(publisher->send(message));
    file_ = std::move(publisher);
  }

  void end(const SourceEnd& end) override {
    if (end.is_live) {
      cameras_.end(end.source);
    } else if (file_ && file_->source() == end.source) {
      file_.reset();
    }
  }

  /// The call that threw has dropped what it had.
  void abandon(const std::string& /*source*/) override {}

  bool await_last_file_taken() override { return !stop_.stop_requested(); }

  void close() override {
    file_.reset();
    cameras_.clear();
  }

  [[nodiscard]] std::string summary() const override {
    if (sent_ + dropped_ == 0) {
      return {};
    }
    return fmt::format("published {} to rtsp://{}{}", count_of(sent_, "frame"), server_.host,
                       dropped_ > 0 ? fmt::format("; {} more were dropped", dropped_.load()) : "");
  }

 private:
  std::unique_ptr<Publisher> make_publisher(const std::string& source) {
    return std::make_unique<Publisher>(source, server_, settings_, paths_, stop_);
  }

  void count(bool was_sent) { ++(was_sent ? sent_ : dropped_); }

  void publish_camera(FrameLane& lane) {
    std::unique_ptr<Publisher> publisher;
    while (const std::optional<Message> message = lane.pop()) {
      if (!publisher) {
        publisher = make_publisher(message->source);
      }
      count(publisher->send(*message));
    }
  }

  const Settings settings_;
  const CameraAddress server_;
  const std::stop_token stop_;
  Paths paths_;
  std::atomic<std::int64_t> sent_ = 0;
  std::atomic<std::int64_t> dropped_ = 0;
  std::unique_ptr<Publisher> file_;
  CameraLanes cameras_;  ///< Last, since its threads use the above.
};

}  // namespace

std::unique_ptr<Sink> open_rtsp_sink(const SinkContext& context, Settings settings,
                                     const CameraAddress& server) {
  check_address(server);
  return std::make_unique<RtspSink>(context, std::move(settings), server);
}

}  // namespace skysift::video
