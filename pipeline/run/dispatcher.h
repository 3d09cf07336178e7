#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "pipeline/core/buffer_pool.h"
#include "pipeline/run/sink_worker.h"
#include "pipeline/run/slot.h"

namespace skysift {

/// Turns finished batches into messages for the sinks.
/// It copies them out of the slot, so that a slow sink never holds the device's staging memory.
class Dispatcher {
 public:
  Dispatcher(const Graph& graph, std::deque<SinkWorker>& sinks, Monitor& monitor);

  void publish(Slot& slot);

 private:
  void publish_frame(const Slot& slot, int frame);
  void take_snapshot(Slot& slot, int frame) const;
  void publish_end(const std::shared_ptr<SourceRun>& source);
  std::shared_ptr<Message> copy_out(const PortData& results, int frame);

  const Graph& graph_;
  std::deque<SinkWorker>& sinks_;
  Monitor& monitor_;
  std::vector<std::vector<SinkWorker*>> sinks_by_stage_;
  std::unique_ptr<Device> host_;
  BufferPool storage_;
};

}  // namespace skysift
