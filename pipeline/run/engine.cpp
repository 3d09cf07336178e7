#include "pipeline/run/engine.h"

#include <algorithm>
#include <utility>

namespace skysift {
namespace {

constexpr std::size_t kMaxCachedPlans = 32;

std::size_t bytes_of(const WorkItem& item) {
  return item.frame ? item.frame->picture.format.bytes() : 0;
}

/// A frame that the graph cannot take. The next frames of a video would fare no better; other stills may.
void refuse(SourceRun& source, const FrameInfo& frame, const std::string& cause) {
  const Input& input = source.input();
  source.report_damage(input.stills.size() > 1 ? input.path / frame.file : input.path, cause);
  if (input.stills.empty()) {
    source.cancel();
  }
}

}  // namespace

Engine::Engine(const Graph& graph, Device& device, std::deque<SinkWorker>& sinks)
    : graph_(graph),
      device_(device),
      limits_(device.limits()),
      input_bytes_(limits_.batch_bytes / 8),
      publisher_(graph, sinks),
      input_(input_bytes_),
      free_(limits_.batches_in_flight),
      in_flight_(limits_.batches_in_flight) {
  carried_.resize(graph.stages.size());
  std::ranges::generate(carried_, [&] { return device.make_event(); });
  for (int i = 0; i < limits_.batches_in_flight; ++i) {
    free_.push(&slots_.emplace_back(graph, device));
  }
  finisher_ = std::jthread([this] { guard(&Engine::finish_batches); });
  starter_ = std::jthread([this] { guard(&Engine::start_batches); });
}

bool Engine::submit(WorkItem item) {
  const std::size_t weight = std::max(bytes_of(item), input_bytes_ / limits_.batch_frames);
  return input_.push(std::move(item), weight);
}

void Engine::fail(std::exception_ptr error) {
  const std::lock_guard lock(failure_mutex_);
  if (!failure_) {
    failure_ = std::move(error);
  }
  input_.close();
  free_.close();
  in_flight_.close();
}

void Engine::finish() {
  input_.close();
  starter_.join();
  finisher_.join();
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

void Engine::guard(void (Engine::*loop)()) {
  try {
    (this->*loop)();
  } catch (...) {
    fail(std::current_exception());
  }
}

void Engine::start_batches() {
  for (std::optional<Slot*> slot; (slot = free_.pop()) && gather_pending();) {
    fill(**slot);
    (*slot)->start(carried_);
    in_flight_.push(*slot);
  }
  in_flight_.close();
}

void Engine::finish_batches() {
  while (const std::optional<Slot*> slot = in_flight_.pop()) {
    (*slot)->wait();
    publisher_.publish(**slot);
    (*slot)->clear();
    free_.push(*slot);
  }
}

/// Waits for one item, and takes up to a batch more if they are there. False when no more will come.
bool Engine::gather_pending() {
  std::size_t bytes = 0;
  for (const WorkItem& item : pending_) {
    bytes += bytes_of(item);
  }
  while (std::ssize(pending_) < limits_.batch_frames && bytes < input_bytes_) {
    std::optional<WorkItem> item = pending_.empty() ? input_.pop() : input_.try_pop();
    if (!item) {
      break;
    }
    bytes += bytes_of(*item);
    pending_.push_back(std::move(*item));
  }
  return !pending_.empty();
}

/// Moves the oldest pending frame and others of its format to the slot. No item passes one of its own source.
void Engine::fill(Slot& slot) {
  std::shared_ptr<const Plan> plan;
  const auto fits = [&](const Frame& frame) {
    return !plan || (frame.picture.format == plan->format && std::ssize(slot.entries()) < plan->batch_frames);
  };

  auto kept = pending_.begin();
  for (WorkItem& item : pending_) {
    const bool must_wait =
        std::any_of(pending_.begin(), kept, [&](auto& earlier) { return earlier.source == item.source; });
    if (must_wait || (item.frame && !fits(*item.frame))) {
      std::swap(*kept++, item);
    } else if (!item.frame) {
      slot.ended.push_back(item.source);
    } else if (!item.source->is_cancelled()) {
      const FrameInfo info = item.frame->info;
      try {
        if (!plan) {
          const std::shared_ptr<const Plan> first = plan_for(item.frame->picture.format);
          slot.prepare(first);
          plan = first;
        }
        slot.add(item.source, std::move(*item.frame));
      } catch (const Error& error) {
        refuse(*item.source, info, error.what());
      }
    }
  }
  pending_.erase(kept, pending_.end());
}

std::shared_ptr<const Plan> Engine::plan_for(const PictureFormat& format) {
  const auto cached = std::ranges::find(plans_, format, &Plan::format);
  if (cached != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, cached);
  } else {
    plans_.push_front(std::make_shared<const Plan>(make_plan(graph_, format, device_)));
    plans_.resize(std::min(plans_.size(), kMaxCachedPlans));
  }
  return plans_.front();
}

}  // namespace skysift
