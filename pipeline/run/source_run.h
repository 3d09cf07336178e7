#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/core/message.h"
#include "pipeline/run/progress.h"
#include "pipeline/sources/inputs.h"

namespace skysift {

struct Carry;

/// One input on its way through the pipeline. Whatever holds a part of it shares this object, so the last to
/// let go, usually a sink, settles its outcome in the log and the Progress.
class SourceRun {
 public:
  SourceRun(const Input& input, Progress& progress) : input_(input), progress_(progress) {}
  ~SourceRun();
  SourceRun(const SourceRun&) = delete;
  SourceRun& operator=(const SourceRun&) = delete;

  [[nodiscard]] const Input& input() const { return input_; }

  /// Logs that frames of `file` are lost.
  void report_damage(const std::filesystem::path& file, const std::string& cause);
  /// Logs that a sink has given up on this source. Returns how many have.
  int report_sink_failure(const std::string& sink, const std::string& cause);
  void report_stopped() { stopped_ = true; }
  [[nodiscard]] Status status() const;

  /// Tells the reader that no further frame is wanted.
  void cancel() { cancelled_ = true; }
  [[nodiscard]] bool is_cancelled() const { return cancelled_; }

  void expect(std::int64_t frames) { expected_frames_ = frames; }
  void count_frame();
  [[nodiscard]] std::int64_t frames() const { return frames_; }

  std::shared_ptr<Carry> carry;         ///< Belongs to the thread that starts batches.
  std::vector<std::int64_t> sequences;  ///< By stage. Belongs to the thread that finishes batches.

 private:
  const Input& input_;
  Progress& progress_;
  std::atomic<int> damages_ = 0;
  std::atomic<int> failed_sinks_ = 0;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> cancelled_ = false;
  std::atomic<std::int64_t> expected_frames_ = 0;
  std::int64_t frames_ = 0;
  double work_counted_ = 0;
};

}  // namespace skysift
