#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/core/buffer_pool.h"
#include "pipeline/run/message_order.h"
#include "pipeline/run/sink_worker.h"
#include "pipeline/run/slot.h"

namespace skysift {

/// Turns finished batches into messages for the sinks.
/// It copies what the slot cannot lend, so that a slow sink never holds up the device.
class Dispatcher {
 public:
  Dispatcher(const Graph& graph, std::deque<SinkWorker>& sinks, Monitor& monitor);

  /// Call it for each frame of a finished batch, in order, and then `finish_batch`.
  void publish(Slot& slot, int frame);
  void finish_batch(const Slot& slot);
  /// A frame has been released into a later pass.
  void expect(const WorkItem& item);

 private:
  MessageOrder::Parcels make_messages(const Slot& slot, int frame);
  void send(const std::shared_ptr<SourceRun>& source, const MessageOrder::Parcels& parcels);
  void take_snapshot(Slot& slot, int frame) const;
  /// A source whose every frame is in doubt has failed. One good frame, such as after a fade, clears it.
  void follow_doubts(Slot& slot, int frame);
  /// Warns of a source that gave no result, because all that the sinks take rests on `previous`.
  void warn_if_too_short(const SourceRun& source) const;
  /// What the sink is told if the source ends now.
  [[nodiscard]] SourceEnd end_for(const SinkWorker& sink, const SourceRun& source, Status status) const;
  void publish_start(const std::shared_ptr<SourceRun>& source);
  void publish_end(const std::shared_ptr<SourceRun>& source);
  /// Moves the arrays to the memory that it returns.
  Buffer copy_out(const Port& port, std::vector<Array>& arrays);

  const Graph& graph_;
  std::deque<SinkWorker>& sinks_;
  Monitor& monitor_;
  std::vector<std::vector<SinkWorker*>> sinks_by_stage_;
  std::map<const SourceRun*, MessageOrder> orders_;  ///< Of files, from their first released frame on.
  std::map<const SourceRun*, std::string> doubts_;   ///< Of those that have had no good frame yet.
  std::unique_ptr<Device> host_;
  BufferPool storage_;
};

}  // namespace skysift
