#pragma once

#include <deque>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "pipeline/core/bounded_queue.h"
#include "pipeline/run/publisher.h"
#include "pipeline/run/slot.h"

namespace skysift {

/// Runs a graph over frames from any number of sources, in batches, and keeps each source's results in order.
///
/// One thread fills a free slot with the frames that are waiting and starts it; another waits for the slots
/// in turn and publishes them. Batches thus grow when the device is the slow part, and never wait to fill.
class Engine {
 public:
  Engine(const Graph& graph, Device& device, std::deque<SinkWorker>& sinks);
  ~Engine() { input_.close(); }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Blocks while the engine is behind. Returns false if it has failed. Thread-safe.
  bool submit(WorkItem item);

  /// Makes `finish` throw `error`, and `submit` return false. Thread-safe.
  void fail(std::exception_ptr error);

  /// Waits until all that was submitted has gone to the sinks. Throws what made the engine fail.
  void finish();

 private:
  void start_batches();
  void finish_batches();
  bool gather_pending();
  void fill(Slot& slot);
  std::shared_ptr<const Plan> plan_for(const PictureFormat& format);
  void guard(void (Engine::*loop)());

  const Graph& graph_;
  Device& device_;
  const DeviceLimits limits_;
  const std::size_t input_bytes_;
  Publisher publisher_;
  std::vector<std::unique_ptr<Event>> carried_;
  std::list<std::shared_ptr<const Plan>> plans_;  ///< Most recently used first.
  std::deque<Slot> slots_;

  BoundedQueue<WorkItem> input_;
  std::vector<WorkItem> pending_;  ///< Taken from `input_`, and in no batch yet.
  BoundedQueue<Slot*> free_;
  BoundedQueue<Slot*> in_flight_;

  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::jthread finisher_;
  std::jthread starter_;
};

}  // namespace skysift
