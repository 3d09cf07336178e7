#include "pipeline/run/sink_worker.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/graph/extendable.h"
#include "pipeline/graph/only_option.h"
#include "pipeline/graph/receipts.h"
#include "pipeline/threads/start_threads.h"

namespace skysift {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kFileBytes = std::size_t{32} << 20;
/// An encoder has a long queue of its own. A short one before it is full from the start, so memory is flat.
constexpr std::size_t kEncoderBytes = std::size_t{4} << 20;
constexpr std::size_t kLiveBytes = std::size_t{256} << 20;  ///< A fifth of a second of 64 cameras.
constexpr std::size_t kMostWaiting = 64;                    ///< Messages of files, however small.
constexpr auto kTickInterval = 500ms;
/// A camera goes on for months, so a sink that failed on it gets another try.
constexpr auto kRetryInterval = 10s;
/// So that a disk which hovers about its reserve does not cut the recordings into single frames.
constexpr auto kShortestPause = 2s;

}  // namespace

SinkWorker::SinkWorker(const Graph::Sink& description, std::unique_ptr<Sink> sink, int sink_count,
                       Monitor& monitor, const DiskReserve& reserve)
    : description_(description),
      label_(fmt::format("sink \"{}\"", description.name)),
      sink_(std::move(sink)),
      sink_count_(sink_count),
      monitor_(monitor),
      file_bytes_(description.type->files_at_once ? kEncoderBytes : kFileBytes),
      lanes_(1 +
             (description.type->files_at_once ? description.type->files_at_once(description.options) : 1)) {
  const auto start = [&] {
    for (Lane& lane : lanes_) {
      lane.reserve = description.stores() ? reserve : DiskReserve();
      lane.thread = std::jthread([this, &lane] { run(lane); });
    }
  };
  start_threads(start, [this] { stop_lanes(); });
}

void SinkWorker::push(std::shared_ptr<SourceRun> source, Content content, std::size_t bytes, int burst) {
  if (!takes_all(description_, source->input().stills.empty() ? "videos" : "stills")) {
    return;
  }
  const std::size_t weight = std::max(bytes, file_bytes_ / kMostWaiting);
  const std::lock_guard lock(mutex_);
  Lane& lane = source->input().is_live ? cameras_ : lane_for(*source);
  if (&lane == &cameras_ && lane.load + weight > kLiveBytes + burst * weight) {
    drop_oldest_live_message();
  }
  lane.waiting.push_back({std::move(source), std::move(content), weight});
  lane.load += weight;
  ++monitor_.queued_messages;
  lane.has_work.notify_one();
}

/// A reader's files follow each other in one lane, so the sink never has more open than there are lanes.
SinkWorker::Lane& SinkWorker::lane_for(const SourceRun& file) {
  return lanes_[1 + file.reader % (lanes_.size() - 1)];
}

void SinkWorker::drop_oldest_live_message() {
  const auto is_message = [](const Delivery& delivery) {
    return !std::holds_alternative<SourceEnd>(delivery.content);
  };
  if (const auto oldest = std::ranges::find_if(cameras_.waiting, is_message);
      oldest != cameras_.waiting.end()) {
    oldest->source->count_dropped_message();
    cameras_.load -= oldest->weight;
    --monitor_.queued_messages;
    cameras_.waiting.erase(oldest);
  }
}

void SinkWorker::wait_for_room(const SourceRun& file, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, stop, [&] { return lane_for(file).load < file_bytes_; });
}

void SinkWorker::note_loss(SourceRun& source) {
  try {
    sink_->note_loss(source.input().name);
  } catch (const std::exception& error) {
    source.report_sink_failure(description_.name, error.what());
  }
}

void SinkWorker::run(Lane& lane) {
  Monitor::Clock::time_point next_tick = Monitor::Clock::now() + kTickInterval;
  for (;;) {
    std::optional<Delivery> delivery;  // It may be the last to hold its source, so it ends outside the lock.
    {
      std::unique_lock lock(mutex_);
      lane.has_work.wait_for(lock, kTickInterval, [&] { return closing_ || !lane.waiting.empty(); });
      if (!lane.waiting.empty()) {
        delivery = std::move(lane.waiting.front());
        lane.waiting.pop_front();
        lane.load -= delivery->weight;
        --monitor_.queued_messages;
        if (lane.load < file_bytes_) {
          has_room_.notify_all();
        }
      } else if (closing_) {
        return;
      }
    }
    std::optional<Monitor::Busy> busy;
    if (description_.stores()) {
      busy.emplace(monitor_, label_);
    }
    if (delivery) {
      deliver(lane, *delivery);
    }
    if (&lane == &cameras_ && Monitor::Clock::now() >= next_tick) {
      sink_->tick();
      next_tick = Monitor::Clock::now() + kTickInterval;
    }
  }
}

void SinkWorker::deliver(Lane& lane, const Delivery& delivery) {
  SourceRun& source = *delivery.source;
  const bool is_live = source.input().is_live;
  const auto* end = std::get_if<SourceEnd>(&delivery.content);
  const auto failure = lane.failures.find(&source);
  const bool is_barred = failure != lane.failures.end() &&
                         (!is_live || Monitor::Clock::now() - failure->second < kRetryInterval);
  try {
    if (is_barred) {
      if (is_live && end == nullptr) {
        source.count_dropped_message();
      }
    } else if (end != nullptr) {
      end_source(source, *end);
      auto* receipts = dynamic_cast<Receipts*>(sink_.get());
      if (source.wants_receipt && receipts != nullptr && receipts->await_last_file_taken()) {
        source.report_taken();
      }
    } else if (const auto* extension = std::get_if<Extension>(&delivery.content)) {
      dynamic_cast<Extendable&>(*sink_).extend(extension->earlier);
    } else if (secure_room(lane, source)) {
      const Message& message = *std::get<std::shared_ptr<const Message>>(delivery.content);
      sink_->write(message);
      if (message.frame.received && monitor_.on_latency) {
        monitor_.on_latency(
            std::chrono::duration<double>(std::chrono::system_clock::now() - *message.frame.received)
                .count());
      }
    }
  } catch (const std::exception& error) {
    sink_->abandon(source.input().name);
    lane.failures[&source] = Monitor::Clock::now();
    if (source.report_sink_failure(description_.name, error.what()) == sink_count_ && !is_live) {
      source.cancel();
    }
  }
  if (end != nullptr) {
    lane.failures.erase(&source);
  }
}

void SinkWorker::end_source(SourceRun& source, const SourceEnd& end) {
  if (end.status != Status::kStopped && source.on_end) {
    try {
      source.on_end(description_, {source.coverage, end.status == Status::kDamaged});
    } catch (const std::exception&) {
      sink_->end({end.source, Status::kStopped, end.frames, {}});
      throw;
    }
  }
  sink_->end(end);
}

/// Without room, it drops a camera's message and returns false, or ends a file and throws Error. A camera's
/// open segment is then closed whole, as if the camera had fallen silent.
bool SinkWorker::secure_room(Lane& lane, SourceRun& source) {
  const bool is_live = source.input().is_live;
  const std::optional<std::string>& shortage = lane.reserve.shortage(is_live ? kShortestPause : 0s);
  if (!shortage) {
    if (std::exchange(lane.is_paused, false)) {
      spdlog::info("{} has room on the disk again, and goes on with the cameras", label_);
    }
    return true;
  }
  if (!is_live) {
    sink_->end({source.input().name, Status::kStopped, source.frames(), {}});
    throw Error(*shortage);
  }
  if (!std::exchange(lane.is_paused, true)) {
    spdlog::error("{} stores nothing of cameras until there is room: {} and --keep-hours", label_, *shortage);
  }
  source.stats().set_problem(fmt::format("{}: {}", label_, *shortage));
  source.count_dropped_message();
  return false;
}

void SinkWorker::stop_lanes() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  for (Lane& lane : lanes_) {
    lane.has_work.notify_one();
    lane.thread = {};
  }
}

std::string SinkWorker::close() {
  stop_lanes();
  sink_->close();
  return sink_->summary();
}

}  // namespace skysift
