#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <variant>
#include <vector>

#include "pipeline/graph/graph.h"
#include "pipeline/run/source_run.h"
#include "pipeline/storage/disk_reserve.h"

namespace skysift {

/// Feeds a sink, and confines the sink's failures to the source that they concern.
///
/// Files and cameras have a thread each, so that a file that waits for a subscriber holds up no camera.
/// A sink that says how many files it takes at once gets a thread for each.
/// Nothing blocks in `push`: the readers of files wait for room instead, and cameras lose their oldest
/// messages.
class SinkWorker {
 public:
  /// For an Extendable sink.
  struct Extension {
    SourceEnd earlier;
  };
  using Content = std::variant<std::shared_ptr<const Message>, SourceEnd, Extension>;

  /// A file is cancelled once `sink_count` sinks have failed on it. A sink that stores gets no message while
  /// the disk is down to `reserve`: files fail, and cameras' messages are dropped.
  SinkWorker(const Graph::Sink& description, std::unique_ptr<Sink> sink, int sink_count, Monitor& monitor,
             const DiskReserve& reserve = {});
  ~SinkWorker() { stop_lanes(); }
  SinkWorker(const SinkWorker&) = delete;
  SinkWorker& operator=(const SinkWorker&) = delete;

  [[nodiscard]] const Graph::Sink& description() const { return description_; }
  [[nodiscard]] Sink& sink() const { return *sink_; }

  /// Tells the sink, in the caller's thread, that a file has no frame to give.
  void note_loss(SourceRun& source);

  /// `bytes` is the memory that the content holds. A camera may send `burst` such messages at once, beyond
  /// the usual room, and lose none.
  void push(std::shared_ptr<SourceRun> source, Content content, std::size_t bytes, int burst = 0);
  /// Blocks while the sink is far behind with this file and those in its lane, or until `stop`.
  void wait_for_room(const SourceRun& file, const std::stop_token& stop);

  /// Waits until all is delivered, and returns the sink's summary. Throws Error if it could not be.
  std::string close();

 private:
  struct Delivery {
    std::shared_ptr<SourceRun> source;
    Content content;
    std::size_t weight;
  };

  struct Lane {
    std::deque<Delivery> waiting;
    std::size_t load = 0;
    std::condition_variable has_work;
    /// When the sink failed on a source, until its end comes. Only the lane's thread uses it.
    std::map<const SourceRun*, Monitor::Clock::time_point> failures;
    DiskReserve reserve;
    bool is_paused = false;  ///< For want of room on the disk. Only the cameras' lane ever is.
    std::jthread thread;
  };

  Lane& lane_for(const SourceRun& file);
  void run(Lane& lane);
  void deliver(Lane& lane, const Delivery& delivery);
  void end_source(SourceRun& source, const SourceEnd& end);
  bool secure_room(Lane& lane, SourceRun& source);
  void drop_oldest_live_message();
  void stop_lanes();

  const Graph::Sink& description_;
  const std::string label_;
  std::unique_ptr<Sink> sink_;
  int sink_count_;
  Monitor& monitor_;
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  bool closing_ = false;
  const std::size_t file_bytes_;  ///< How much may wait in a lane of files.
  std::vector<Lane> lanes_;       ///< All but the first are for files.
  Lane& cameras_ = lanes_.front();
};

}  // namespace skysift
