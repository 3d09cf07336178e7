#include <fmt/format.h>

#include <future>
#include <mutex>
#include <utility>

#include "pipeline/sources/pairs/arrival_clock.h"
#include "pipeline/sources/pairs/matcher.h"
#include "pipeline/threads/either_stop.h"

namespace skysift {
namespace pairs {
namespace {

/// So many frames of one camera may wait for the other's.
constexpr std::size_t kMaxWaitingFrames = 32;

/// Makes one stream of two, which is connected while both are. Thread-safe.
class StreamPair {
 public:
  StreamPair(const Pairing& pairing, const ReadContext& context, StreamReceiver& receiver)
      : pairing_(pairing), context_(context), receiver_(receiver) {
    for (const Side side : kSides) {
      matcher_.line(side).has_ended = true;
    }
  }

  void connected(Side side) {
    const std::lock_guard lock(mutex_);
    matcher_.line(side).has_ended = false;
    clocks_[side] = {};
    causes_[side].clear();
    if (!matcher_.line(opposite(side)).has_ended) {
      receiver_.connected();
    } else if (!causes_[opposite(side)].empty()) {
      report_absence(opposite(side));
    }
  }

  void disconnected(Side side, const std::string& cause) {
    const std::lock_guard lock(mutex_);
    matcher_.line(side).has_ended = true;
    match_waiting();
    if (std::exchange(causes_[side], cause) != cause) {
      report_absence(side);
    }
  }

  void receive(Side side, Frame frame) {
    const std::lock_guard lock(mutex_);
    Matcher::Line& line = matcher_.line(side);
    clocks_[side].add(frame.info);
    line.origin = clocks_[side].origin() + (side == Side::kRight ? pairing_.offset.value_or(0) : 0);
    line.period = clocks_[side].period(2 * kUsualTolerance);
    line.frames.push_back(std::move(frame));
    match_waiting();
    if (line.frames.size() > kMaxWaitingFrames) {
      receiver_.unmatched(side, matcher_.drop_oldest(side).time);
    }
  }

  void damaged(Side side, const std::filesystem::path& name, const std::string& cause) {
    const std::lock_guard lock(mutex_);
    receiver_.damaged(name, about(side, cause));
  }

  void dropped() {
    const std::lock_guard lock(mutex_);
    receiver_.dropped();
  }

 private:
  static std::string about(Side side, const std::string& cause) {
    return fmt::format("the {} camera: {}", name_of(side), cause);
  }

  void report_absence(Side side) { receiver_.disconnected(about(side, causes_[side])); }

  void match_waiting() {
    for (;;) {
      Matcher::Step step = matcher_.next();
      if (const auto* single = std::get_if<Matcher::Unmatched>(&step)) {
        receiver_.unmatched(single->side, single->time);
      } else if (auto* match = std::get_if<Matcher::Match>(&step)) {
        deliver(std::move(*match));
      } else {
        return;
      }
    }
  }

  void deliver(Matcher::Match match) {
    try {
      receiver_.receive(join(std::move(match), context_, *queue_));
    } catch (const Error& error) {
      receiver_.damaged({}, error.what());
    }
  }

  const Pairing& pairing_;
  const ReadContext& context_;
  StreamReceiver& receiver_;
  std::mutex mutex_;  ///< For what follows, and for the calls to the receiver.
  const std::unique_ptr<Queue> queue_ = context_.store.device.make_queue();
  Matcher matcher_{pairing_.tolerance};
  BySide<ArrivalClock> clocks_;
  BySide<std::string> causes_;  ///< Of a camera's being away; empty while it is there.
};

/// Tells the pair which of its cameras a call is about.
class SideReceiver final : public StreamReceiver {
 public:
  SideReceiver(StreamPair& pair, Side side) : pair_(pair), side_(side) {}

  void expect(std::int64_t /*frames*/) override {}
  void receive(Frame frame) override { pair_.receive(side_, std::move(frame)); }
  void damaged(const std::filesystem::path& file, const std::string& cause) override {
    pair_.damaged(side_, file, cause);
  }
  void connected() override { pair_.connected(side_); }
  void disconnected(const std::string& cause) override { pair_.disconnected(side_, cause); }
  void dropped() override { pair_.dropped(); }

 private:
  StreamPair& pair_;
  Side side_;
};

}  // namespace
}  // namespace pairs

void read_stream_pair(const SourceSpec& cameras, const ReadContext& context, StreamReceiver& receiver,
                      const std::stop_token& stop) {
  const RightSpec& right = cameras.right.value();
  pairs::StreamPair pair(right.pairing, context, receiver);
  std::stop_source failure;
  const EitherStop either(stop, failure.get_token());
  const auto read = [&](Side side) {
    SourceSpec camera = cameras;
    camera.camera = side == Side::kLeft ? cameras.camera : right.camera;
    pairs::SideReceiver side_receiver(pair, side);
    try {
      read_stream(camera, context, side_receiver, either.token());
    } catch (...) {
      failure.request_stop();
      throw;
    }
  };
  std::future<void> other = std::async(std::launch::async, read, Side::kRight);
  read(Side::kLeft);
  other.get();
}

}  // namespace skysift
