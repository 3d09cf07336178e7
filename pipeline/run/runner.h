#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "pipeline/run/engine.h"
#include "pipeline/run/settler.h"
#include "pipeline/sources/decode_budget.h"

namespace skysift {

struct RunnerSettings {
  const Graph& graph;
  Device& device;
  DecodingHardware* hardware;  ///< Null to decode in software.
  int hardware_sessions;       ///< The most at once, for files.
  std::filesystem::path out_dir;
  /// Ends all reading; what has been read still goes to the sinks. The runner sets it if the device fails.
  std::stop_source stop;
  PictureJoiner join_pictures = {};       ///< Needed for pairs.
  std::optional<double> keep_free = {};   ///< Gigabytes of the disk; see DiskReserve.
  std::optional<double> keep_hours = {};  ///< If set, a Service deletes cameras' segments at this age.
};

/// How the one who queues files stays in touch with them.
struct FileOrder {
  std::stop_token cancel = {};     ///< Stops these alone.
  OutcomeHandler on_outcome = {};  ///< Called for each, even if it was stopped before it began.
  EndHandler on_end = {};
  Coverage kept_stills = {};  ///< What is known of those that the input has results for already.
  bool wants_receipt = false;
};

/// Runs a graph over the files and cameras that it is given, whenever they come. Thread-safe.
/// An input's failure is logged, and counted in the Monitor; it never affects the others.
class Runner {
 public:
  /// Opens the sinks. Throws UsageError or Error if one cannot be opened.
  Runner(RunnerSettings settings, Monitor& monitor);
  ~Runner() { stop_readers(); }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  /// Queues files, and returns at once. No two sources of one name may be under way at once.
  void add_files(std::vector<Input> inputs, const FileOrder& order = {});

  /// Reads a camera in this thread until `cancel` or the run's stop, and returns once the sinks are done with
  /// it.
  void run_camera(const SourceSpec& camera, const std::stop_token& cancel);

  /// Whether a still's results rest on no other still, and every sink can add to those of a folder.
  [[nodiscard]] bool can_extend_stills() const;

  /// The open sink that one of the graph's describes.
  [[nodiscard]] Sink& sink(const Graph::Sink& description) const;

  /// Waits for the queued files, closes the sinks, and returns their words on where the results are.
  /// Throws what made the run fail. Nothing may be added afterwards.
  std::vector<std::string> finish();

 private:
  struct QueuedFile {
    Input input;
    FileOrder order;
  };

  void read_files(std::size_t reader);
  void read_file(QueuedFile file, std::size_t reader);
  void share_budget();
  Monitor::Clock::duration take_camera_turn();
  void stop_readers();

  RunnerSettings settings_;
  Monitor& monitor_;
  BufferPool pool_;
  DecodeBudget budget_;
  const ReadContext context_;
  Settler settler_;
  std::deque<SinkWorker> sinks_;
  Engine engine_;

  std::mutex mutex_;
  std::condition_variable has_file_;
  std::deque<QueuedFile> files_;
  std::size_t reading_ = 0;
  bool closing_ = false;
  Monitor::Clock::time_point next_camera_turn_;
  std::vector<std::jthread> readers_;
};

}  // namespace skysift
