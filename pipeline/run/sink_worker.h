#pragma once

#include <memory>
#include <set>
#include <thread>
#include <variant>

#include "pipeline/core/bounded_queue.h"
#include "pipeline/graph/graph.h"
#include "pipeline/run/source_run.h"

namespace skysift {

/// Feeds a sink from a thread of its own, and confines the sink's failures to the source that they concern.
class SinkWorker {
 public:
  using Content = std::variant<std::shared_ptr<const Message>, SourceEnd>;

  /// A source is cancelled once `sink_count` sinks have failed on it.
  SinkWorker(const Graph::Sink& description, std::unique_ptr<Sink> sink, int sink_count);
  ~SinkWorker() { queue_.close(); }
  SinkWorker(const SinkWorker&) = delete;
  SinkWorker& operator=(const SinkWorker&) = delete;

  [[nodiscard]] const Graph::Sink& description() const { return description_; }

  /// Blocks while the sink is far behind. `bytes` is the memory that the content holds.
  void push(std::shared_ptr<SourceRun> source, Content content, std::size_t bytes);

  /// Waits until all is delivered, and returns the sink's summary. Throws Error if it could not be.
  std::string close();

 private:
  struct Delivery {
    std::shared_ptr<SourceRun> source;
    Content content;
  };

  void deliver(const Delivery& delivery);

  const Graph::Sink& description_;
  std::unique_ptr<Sink> sink_;
  int sink_count_;
  BoundedQueue<Delivery> queue_;
  std::set<const SourceRun*> failed_;  ///< Until their end comes.
  std::jthread thread_;
};

}  // namespace skysift
