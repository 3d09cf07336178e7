#include "pipeline/run/engine.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "pipeline/threads/start_threads.h"

namespace skysift {
namespace {

constexpr std::size_t kMaxCachedPlans = 32;

/// A frame that the graph cannot take. The next frames of a video would fare no better; other stills may,
/// and a camera may change.
void refuse(SourceRun& source, const FrameInfo& frame, const std::string& cause) {
  const Input& input = source.input();
  source.report_damage(input.stills.size() > 1 ? input.path / frame.file : input.path, cause);
  if (input.stills.empty() && !input.is_live) {
    source.cancel();
  }
}

}  // namespace

Engine::Engine(const Graph& graph, Device& device, std::deque<SinkWorker>& sinks, Monitor& monitor,
               std::stop_source stop)
    : graph_(graph),
      device_(device),
      limits_(device.limits()),
      monitor_(monitor),
      stop_(std::move(stop)),
      sinks_(sinks),
      dispatcher_(graph, sinks, monitor),
      waiting_room_(graph, [this](WorkItem item) { release(std::move(item)); }),
      carries_(device, limits_.batch_bytes / 16),
      spares_(device, lendable_bytes(graph)),
      inbox_(limits_, monitor),
      released_(std::numeric_limits<std::size_t>::max()),
      free_(limits_.batches_in_flight),
      in_flight_(limits_.batches_in_flight) {
  carried_.resize(graph.stages.size());
  std::ranges::generate(carried_, [&] { return device.make_event(); });
  for (int i = 0; i < limits_.batches_in_flight; ++i) {
    free_.push(&slots_.emplace_back(graph, device, carries_, monitor.on_stage_time != nullptr));
  }
  const auto start = [this] {
    finisher_ = std::jthread([this] { guard(&Engine::finish_batches); });
    starter_ = std::jthread([this] { guard(&Engine::start_batches); });
    returner_ = std::jthread([this](const std::stop_token& ending) { return_frames(ending); });
  };
  start_threads(start, [this] { fail(std::current_exception()); });
}

Engine::~Engine() {
  inbox_.close();
  released_.close();
}

bool Engine::submit(WorkItem item) {
  if (item.is_end()) {
    const std::lock_guard lock(mutex_);
    open_ends_ += graph_.passes.size();
  }
  return inbox_.push(std::move(item));
}

void Engine::fail(std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  if (!failure_) {
    failure_ = std::move(error);
  }
  inbox_.close();
  released_.close();
  free_.close();
  in_flight_.close();
  failed_ = true;
  settled_.notify_all();
  stop_.request_stop();
}

void Engine::finish() {
  {
    std::unique_lock lock(mutex_);
    settled_.wait(lock, [&] { return open_ends_ == 0 || failed_; });
  }
  inbox_.close();
  released_.close();
  returner_ = {};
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
    const Monitor::Busy busy(monitor_, "starting a batch");
    fill(**slot);
    (*slot)->start(carried_);
    in_flight_.push(*slot);
  }
  in_flight_.close();
}

void Engine::finish_batches() {
  while (const std::optional<Slot*> slot = in_flight_.pop()) {
    const Monitor::Busy busy(monitor_, "finishing a batch");
    (*slot)->wait();
    publish(**slot);
    const std::size_t ends = std::ranges::count_if((*slot)->marks, &WorkItem::is_end);
    (*slot)->clear();
    free_.push(*slot);
    if (ends > 0) {
      const std::lock_guard lock(mutex_);
      open_ends_ -= ends;
      settled_.notify_all();
    }
  }
}

void Engine::publish(Slot& slot) {
  slot.lend_results(spares_);
  for (int frame = 0; frame < std::ssize(slot.entries()); ++frame) {
    dispatcher_.publish(slot, frame);
    waiting_room_.admit(slot, frame);
  }
  for (const WorkItem& mark : slot.marks) {
    waiting_room_.admit(mark);
  }
  dispatcher_.finish_batch(slot);
}

void Engine::release(WorkItem item) {
  dispatcher_.expect(item);
  if (item.source->input().is_live) {
    inbox_.push(std::move(item));
  } else {
    inbox_.announce();
    released_.push(std::move(item));
  }
}

/// A source's end releases all of its held frames at once, and their results are larger than they are.
void Engine::return_frames(const std::stop_token& stop) {
  while (std::optional<WorkItem> item = released_.pop()) {
    for (SinkWorker& sink : sinks_) {
      sink.wait_for_room(*item->source, stop);
    }
    inbox_.push(std::move(*item));
  }
}

/// Waits for one item, and takes up to a batch for each pass if they are there. False when no more will come.
bool Engine::gather_pending() {
  std::size_t bytes = 0;
  for (const WorkItem& item : pending_) {
    bytes += item.bytes();
  }
  const auto has_room = [&] {
    return pending_.size() < inbox_.most_waiting(pending_.back()) * graph_.passes.size() &&
           bytes < inbox_.file_bytes();
  };
  while (pending_.empty() || has_room()) {
    std::optional<WorkItem> item = inbox_.pop(/*wait=*/pending_.empty());
    if (!item) {
      break;
    }
    bytes += item->bytes();
    pending_.push_back(std::move(*item));
  }
  return !pending_.empty();
}

/// Moves the oldest pending frame, and others of its format and pass, to the slot. No item passes one of its
/// own source and pass.
void Engine::fill(Slot& slot) {
  bool is_prepared = false;
  auto kept = pending_.begin();
  for (WorkItem& item : pending_) {
    const bool must_wait = std::any_of(pending_.begin(), kept, [&](const WorkItem& earlier) {
      return earlier.source == item.source && earlier.pass == item.pass;
    });
    if (must_wait || (item.frame && is_prepared && !slot.has_room_for(item))) {
      std::swap(*kept++, item);
    } else if (!item.frame) {
      slot.marks.push_back(item);
    } else if (item.pass > 0 || !item.source->is_cancelled()) {  // What has been counted comes out.
      try {
        if (!is_prepared) {
          const std::shared_ptr<const Plan> plan = plan_for(item.frame->picture.format);
          fit_slots_to(*plan);
          slot.prepare(plan, item);
          is_prepared = true;
        }
        slot.add(item);
      } catch (const Error& error) {
        refuse(*item.source, item.frame->info, error.what());
      }
    }
  }
  pending_.erase(kept, pending_.end());
}

/// Call it while holding one slot, which stays in use.
void Engine::fit_slots_to(const Plan& plan) {
  const std::size_t fitting =
      std::clamp<std::size_t>(limits_.batch_bytes / plan.arena_bytes, 1, slots_.size());
  for (; slots_.size() - parked_.size() < fitting; parked_.pop_back()) {
    free_.push(parked_.back());
  }
  for (std::optional<Slot*> slot; slots_.size() - parked_.size() > fitting && (slot = free_.pop());) {
    (*slot)->release_memory();
    parked_.push_back(*slot);
  }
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
