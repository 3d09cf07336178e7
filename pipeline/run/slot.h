#pragma once

#include <memory>
#include <span>
#include <vector>

#include "pipeline/graph/plan.h"
#include "pipeline/run/arena.h"
#include "pipeline/run/early_stages.h"
#include "pipeline/run/staging_pool.h"
#include "pipeline/run/work_item.h"

namespace skysift {

/// What `previous` needs from a source's last frame in a pass, and what stages keep. A new connection starts
/// a new one, and so does a frame for which those outputs, or those stages' inputs, may have another shape.
struct Carry {
  std::shared_ptr<const Plan> plan;
  std::int64_t connection = 0;
  std::vector<Buffer> outputs;  ///< By stage; null where no stage reads the previous output.
  std::vector<Buffer> states;   ///< By stage; null where the stage keeps none.
  std::int64_t frames = 0;
  std::int64_t last_frame = 0;
};

/// The queue and memory for one batch in flight.
class Slot {
 public:
  struct Entry {
    std::shared_ptr<SourceRun> source;
    std::shared_ptr<const Frame> frame;
    std::shared_ptr<Carry> carry;
    std::int64_t predecessors = 0;  ///< The earlier frames of its carry.
    std::int64_t previous_frame = 0;
  };

  /// With `timed`, `stage_seconds` can be used. The sources' carries come from `carries`.
  Slot(const Graph& graph, Device& device, BufferPool& carries, bool timed);

  /// Makes the idle slot ready for a batch that begins with `first`. Throws Error if memory runs out.
  void prepare(std::shared_ptr<const Plan> plan, const WorkItem& first);
  /// Whether the item's frame can join the batch that has been prepared.
  [[nodiscard]] bool has_room_for(const WorkItem& item) const;
  /// Throws Error if memory runs out.
  void add(const WorkItem& item);
  /// Enqueues the pass's stages and the downloads. `carried` has an event for each stage, shared by all
  /// slots.
  void start(std::span<const std::unique_ptr<Event>> carried);
  void wait() { queue_->finish(); }
  /// After `wait`: tries to lend the memory of the `results`, so that messages need no copy.
  void lend_results(StagingPool& spares);
  /// Lets go of the batch's frames and sources.
  void clear();
  /// Gives the idle slot's memory back.
  void release_memory();

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Plan& plan() const { return *plan_; }
  [[nodiscard]] std::size_t pass() const { return pass_; }
  /// The batch's pictures are condensed, so it has only those outputs of the early stages that they hold.
  [[nodiscard]] bool is_condensed() const { return early_.has_value(); }
  /// The stages that run on this batch.
  [[nodiscard]] std::span<const std::size_t> stages() const;
  /// A stage's outputs in the host's memory, after `wait`. A sink or a director must take that stage.
  [[nodiscard]] PortData results(std::size_t stage) const;
  /// Keeps all `results` as they are while it lives. If it is null, they last until `clear`.
  [[nodiscard]] const std::shared_ptr<const void>& loan() const { return loan_; }

  /// Any stage's output for one frame, after `wait`. It blocks.
  [[nodiscard]] Snapshot::Output download(std::size_t stage, int frame);
  [[nodiscard]] double stage_seconds(std::size_t stage) const;

  /// The ends and pauses, of any pass, that follow frames of this batch or an earlier one.
  std::vector<WorkItem> marks;

 private:
  [[nodiscard]] bool skips(const WorkItem& item) const;
  [[nodiscard]] Arena laid_out(std::byte* memory) const;
  [[nodiscard]] PortData output(std::size_t stage) const {
    return laid_out(arena_.memory.get()).output(stage);
  }
  void run_stage(std::size_t stage);
  void restore_output(std::size_t stage);
  void gather_states(std::size_t stage);
  void gather_previous(std::size_t stage);

  const Graph& graph_;
  Device& device_;
  BufferPool& carries_;
  const bool stills_skip_first_pass_;
  std::unique_ptr<Queue> queue_;
  std::shared_ptr<const Plan> plan_;
  std::size_t pass_ = 0;
  bool is_skipping_ = false;  ///< The batch's frames are only on their way to a later pass.
  std::optional<EarlyStages> early_;
  MemoryBlock arena_;
  MemoryBlock staging_;
  std::byte* downloads_ = nullptr;  ///< The batch's: in `staging_`, or on loan.
  std::size_t downloaded_bytes_ = 0;
  std::shared_ptr<const void> loan_;
  std::vector<Entry> entries_;
  std::vector<const std::byte*> pictures_;
  std::vector<Direction> directions_;
  std::vector<SourceState> states_;
  std::vector<std::unique_ptr<Event>> timing_;  ///< Before and after each stage.
};

}  // namespace skysift
