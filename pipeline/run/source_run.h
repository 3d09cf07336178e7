#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/graph/graph.h"
#include "pipeline/run/coverage.h"
#include "pipeline/run/monitor.h"
#include "pipeline/sources/inputs.h"

namespace skysift {

struct Carry;

/// How an input came out, once every sink is done with it.
struct Outcome {
  Status status = Status::kComplete;
  std::int64_t frames = 0;  ///< If 0, the sinks have heard nothing of it.
  bool sink_failed = false;
  std::string problem;     ///< The first one that may pass, or else the last one.
  bool was_taken = false;  ///< By a subscriber. Known only if a receipt was asked for.
  Coverage coverage;
};

/// Whether the cause of a problem lies with the machine or the mount, and not with the file.
bool may_pass(const std::string& problem);

/// Must not throw. It is called from any thread of the pipeline.
using OutcomeHandler = std::function<void(const Input&, const Outcome&)>;

/// Comes in a sink's thread before the end of a file that was not stopped, while the sink's earlier results
/// are still there. If it throws Error, they stay, and the sink fails on the file.
using EndHandler = std::function<void(const Graph::Sink&, const Reading&)>;

/// One input on its way through the pipeline. Whatever holds a part of it shares this object, so the last to
/// let go, usually a sink, settles its outcome.
class SourceRun {
 public:
  SourceRun(Input input, Monitor& monitor, OutcomeHandler on_outcome);
  ~SourceRun();
  SourceRun(const SourceRun&) = delete;
  SourceRun& operator=(const SourceRun&) = delete;

  [[nodiscard]] const Input& input() const { return input_; }
  [[nodiscard]] SourceStats& stats() { return *stats_; }

  /// Logs that frames of `file` are lost.
  void report_damage(const std::filesystem::path& file, const std::string& cause);
  /// Logs that a sink has given up on this source. Returns how many have.
  int report_sink_failure(const std::string& sink, const std::string& cause);
  void report_taken() { taken_ = true; }
  void report_stopped() { stopped_ = true; }
  [[nodiscard]] Status status() const;

  /// Tells the reader that no further frame is wanted.
  void cancel() { cancelled_ = true; }
  [[nodiscard]] bool is_cancelled() const { return cancelled_; }

  void expect(std::int64_t frames) { expected_frames_ = frames; }
  void count_frame(const FrameInfo& frame);
  void count_dropped_frame();
  void count_dropped_message();
  void count_reconnect();
  void count_unmatched_frame(Side side);
  [[nodiscard]] std::int64_t frames() const { return stats_->frames; }

  std::size_t reader = 0;      ///< Which of the files' readers has it. Set before the first frame.
  bool is_logged = true;       ///< If false, its damage and its end are for its owner to report.
  bool wants_receipt = false;  ///< Its end waits until subscribers have taken it. Set before the first frame.
  EndHandler on_end;           ///< May be empty. Set before the first frame.
  Coverage coverage;           ///< Of a file. Belongs to its reader until that has sent the end.
  std::vector<std::shared_ptr<Carry>> carries;  ///< By pass. Belongs to the thread that starts batches.
  std::vector<std::int64_t> sequences;          ///< By stage. Belongs to the thread that finishes batches.
  std::size_t ended_passes = 0;                 ///< So does this.

 private:
  const Input input_;
  Monitor& monitor_;
  OutcomeHandler on_outcome_;
  std::shared_ptr<SourceStats> stats_;
  std::atomic<std::int64_t> damages_ = 0;
  std::atomic<Monitor::Clock::time_point> damage_logged_;
  std::atomic<int> failed_sinks_ = 0;
  std::atomic<bool> taken_ = false;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> cancelled_ = false;
  std::atomic<std::int64_t> expected_frames_ = 0;
  double work_counted_ = 0;
};

}  // namespace skysift
