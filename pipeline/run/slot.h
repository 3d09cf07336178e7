#pragma once

#include <memory>
#include <span>
#include <vector>

#include "pipeline/graph/plan.h"
#include "pipeline/run/work_item.h"

namespace skysift {

/// What `previous` needs from a source's last frame. A change of format starts a new one.
struct Carry {
  PictureFormat format;
  std::vector<Buffer> outputs;  ///< By stage; null where no stage reads the previous output.
  std::int64_t frames = 0;
};

/// The queue and memory for one batch in flight.
class Slot {
 public:
  struct Entry {
    std::shared_ptr<SourceRun> source;
    Frame frame;
    std::shared_ptr<Carry> carry;
    std::int64_t predecessors = 0;  ///< The source's earlier frames since its format last changed.
  };

  Slot(const Graph& graph, Device& device) : graph_(graph), device_(device), queue_(device.make_queue()) {}

  /// Makes the idle slot ready for `plan`. Throws Error if memory runs out.
  void prepare(std::shared_ptr<const Plan> plan);
  /// Throws Error if memory runs out.
  void add(std::shared_ptr<SourceRun> source, Frame frame);
  /// Enqueues every stage and the downloads. `carried` has an event for each stage, shared by all slots.
  void start(std::span<const std::unique_ptr<Event>> carried);
  void wait() { queue_->finish(); }
  /// Lets go of the batch's frames and sources.
  void clear();

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// A stage's outputs in the host's memory, after `wait`. A sink must take that stage.
  [[nodiscard]] PortData results(std::size_t stage) const;

  /// Sources whose last frame is in this batch or an earlier one.
  std::vector<std::shared_ptr<SourceRun>> ended;

 private:
  struct Block {
    Buffer memory;
    std::size_t bytes = 0;
  };

  [[nodiscard]] PortData output(std::size_t stage) const;
  void run_stage(std::size_t stage);
  void gather_previous(std::size_t stage, Event& carried);

  const Graph& graph_;
  Device& device_;
  std::unique_ptr<Queue> queue_;
  std::shared_ptr<const Plan> plan_;
  Block arena_;
  Block staging_;
  std::vector<Entry> entries_;
  std::vector<const std::byte*> pictures_;
  std::vector<PortData> inputs_;
};

}  // namespace skysift
