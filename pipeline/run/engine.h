#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "pipeline/run/dispatcher.h"
#include "pipeline/run/inbox.h"
#include "pipeline/run/slot.h"
#include "pipeline/run/waiting_room.h"
#include "pipeline/threads/bounded_queue.h"

namespace skysift {

/// Runs a graph over frames from any number of sources, in batches, and keeps each source's results in order.
///
/// One thread fills a free slot with the frames that are waiting and starts it; another waits for the slots
/// in turn and publishes them. Batches thus grow when the device is the slow part, and never wait to fill.
/// Frames for a later pass come round again through the same inbox. A third thread brings those of files, and
/// waits for the sinks as a reader does.
class Engine {
 public:
  /// If it fails, it sets `stop`.
  Engine(const Graph& graph, Device& device, std::deque<SinkWorker>& sinks, Monitor& monitor,
         std::stop_source stop);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// For a file, it blocks while the engine is behind. Returns false if the engine has failed. Thread-safe.
  bool submit(WorkItem item);

  /// Makes `finish` throw `error`, and `submit` return false. Thread-safe.
  void fail(std::exception_ptr error);
  [[nodiscard]] bool has_failed() const { return failed_; }

  /// Waits until all that was submitted has gone to the sinks. Throws what made the engine fail.
  void finish();

 private:
  void start_batches();
  void finish_batches();
  void publish(Slot& slot);
  void release(WorkItem item);
  void return_frames(const std::stop_token& stop);
  bool gather_pending();
  void fill(Slot& slot);
  void fit_slots_to(const Plan& plan);
  std::shared_ptr<const Plan> plan_for(const PictureFormat& format);
  void guard(void (Engine::*loop)());

  const Graph& graph_;
  Device& device_;
  const DeviceLimits limits_;
  Monitor& monitor_;
  std::stop_source stop_;
  std::deque<SinkWorker>& sinks_;
  Dispatcher dispatcher_;
  WaitingRoom waiting_room_;
  std::vector<std::unique_ptr<Event>> carried_;
  std::list<std::shared_ptr<const Plan>> plans_;  ///< Most recently used first.
  BufferPool carries_;                            ///< Freeing a source's would wait for the whole device.
  StagingPool spares_;
  std::deque<Slot> slots_;

  Inbox inbox_;
  std::vector<WorkItem> pending_;    ///< Taken from `inbox_`, and in no batch yet.
  BoundedQueue<WorkItem> released_;  ///< Of files. The inbox takes no new frames while there are any.
  BoundedQueue<Slot*> free_;
  BoundedQueue<Slot*> in_flight_;
  std::vector<Slot*>
      parked_;  ///< Out of use, while frames are so large that not every slot has room for one.

  std::mutex mutex_;
  std::condition_variable settled_;
  std::size_t open_ends_ = 0;  ///< For each source whose end was submitted, the passes that have yet to end.
  std::exception_ptr failure_;
  std::atomic<bool> failed_ = false;
  std::jthread finisher_;
  std::jthread starter_;
  std::jthread returner_;
};

}  // namespace skysift
